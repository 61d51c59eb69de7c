"""A project's journal: its file, how its entries merge, and the state that they add up to."""
