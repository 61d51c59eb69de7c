"""`adsh-prg train` from a checkout: python train.py --config=configs/cifar10_mnar.py"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    # After `make install`, this works whether or not .venv has been activated.
    venv = Path(__file__).resolve().parent / ".venv"
    missing = not all(map(find_spec, ["flax", "ml_collections"]))
    if missing and (venv / "bin/python").exists() and Path(sys.prefix).resolve() != venv.resolve():
        os.execv(venv / "bin/python", [str(venv / "bin/python"), *sys.argv])
    if missing:
        sys.exit("error: the dependencies are not installed; run `make install`")

    from adsh_prg import process
    from adsh_prg.cli import main

    process.restart_with_huge_pages()
    main(["train", *sys.argv[1:]])
