"""Flax Linen networks. Each maps normalised inputs to float32 logits."""
