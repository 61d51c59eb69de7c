"""The `adsh-prg` command. Each subcommand's file has its flags and a call into the layer below.

Heavy imports wait inside `run` until the arguments have passed.
"""

from adsh_prg.cli.program import main

__all__ = ["main"]
