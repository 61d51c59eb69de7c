"""Weak and strong views: pure, batched, and computed on the device."""
