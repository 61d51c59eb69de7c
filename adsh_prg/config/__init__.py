"""The schema of a network's config: its fields, their checks, and how a file is loaded."""

from adsh_prg.config.loading import load_config

__all__ = ["load_config"]
