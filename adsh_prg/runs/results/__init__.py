"""What a finished run says of itself, whether a network was trained or a probe fitted."""
