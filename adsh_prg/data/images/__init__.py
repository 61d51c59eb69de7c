"""From an image file to a network's pixels. Training and prediction share it."""
