"""The config that a config file starts from."""

from adsh_prg.config.loading import default_config

__all__ = ["default_config"]
