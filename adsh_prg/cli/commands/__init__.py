"""A file per command. Its docstring is the line that `--help` shows."""
