"""Flax Linen networks. Each maps scaled inputs to float32 logits and features."""
