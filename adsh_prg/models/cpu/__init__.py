"""Layers that are tuned for XLA on a CPU. They change no checkpoint."""
