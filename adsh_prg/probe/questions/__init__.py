"""What can be asked of features, labels and a model's probabilities."""
