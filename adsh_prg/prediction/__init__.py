"""Uses a trained model: to classify, to choose what to label next, and outside this package."""
