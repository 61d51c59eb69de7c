"""Adsh and PRG in runs that draw the pool many times over. `make long-runs` runs it."""
