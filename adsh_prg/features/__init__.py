"""Encoders, which turn images into features, and the cache of those features."""
