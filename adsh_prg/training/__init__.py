"""Assembles a run, trains it and scores it."""
