"""`python -m adsh_prg` is `adsh-prg`."""

from adsh_prg.cli import main

if __name__ == "__main__":
    main()
