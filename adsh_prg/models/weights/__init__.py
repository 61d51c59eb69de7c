"""Pretrained weights: where they come from, and what their tensors are called."""
