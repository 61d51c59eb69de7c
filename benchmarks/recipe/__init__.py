"""Both steps of the two-stage recipe, beside tuned PyTorch."""
