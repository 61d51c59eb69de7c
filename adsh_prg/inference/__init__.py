"""The Predictor, and what is asked of one."""
