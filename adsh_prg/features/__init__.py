"""Frozen features: the encoder, its cache, the neighbour graph, and spreading."""
