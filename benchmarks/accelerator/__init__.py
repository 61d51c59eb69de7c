"""The evidence that an accelerator works, and how fast. `make accelerator-check` runs it."""
