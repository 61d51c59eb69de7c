"""The stage before the labels: a network learns features from the pool alone."""
