"""The local page for looking at photos, labelling them and retraining."""
