"""Every field once, and how a config is loaded, checked and resolved."""

from adsh_prg.config.loading import load_config

__all__ = ["load_config"]
