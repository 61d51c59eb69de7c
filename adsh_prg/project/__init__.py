"""Photos, their labels and the current model, in one run folder."""
