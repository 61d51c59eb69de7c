"""The run folder: who owns it, its record, checkpoints and logs, and older formats."""
