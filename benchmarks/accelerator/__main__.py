"""Checks an accelerator's values, times it beside PyTorch, and trains the two stages on it.

Each part is a process with a time limit, and saves its table. A repeated command runs only those
that have none yet, and continues a training that was cut short.
"""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from adsh_prg.files import replacing

# Seconds at most, among other parts. A part that is asked for alone has `_LIMIT_ALONE`.
LIMITS = {"values": 50, "profile": 110, "step": 150, "encoder": 70, "adapters": 90}
LIMITS |= {"train": 900, "wrn": 900}
_USUAL_PARTS = [part for part in LIMITS if part != "wrn"]
_LIMIT_ALONE, _GRACE, _TRAINING_SECONDS = 900, 8, 420
_TINY = {"model.depth": 10, "model.width": 1, "batch_size": 4, "calibration_size": 8}
_TINY |= {"unlabeled_ratio": 1, "augment.num_operations": 0}
_TINY_STAGES = _TINY | {"model.depth": 1, "pretrain.batch_size": 4}


def command_of(part: str, options: argparse.Namespace) -> list[str]:
    torch = [f"--torch-python={options.torch_python}"] * bool(options.torch_python)
    training = ["accelerator.training", options.cifar, str(options.output)]
    tiny = [f"--fields={json.dumps(_TINY)}"]
    tiny_stages = [f"--fields={json.dumps(_TINY_STAGES)}"]
    timed, brief = [*training, f"--seconds={_TRAINING_SECONDS}"], ["--least-steps=8", "--seconds=0"]
    lacks_transformers = options.torch_python == sys.executable and not find_spec("transformers")
    transformers = [] if lacks_transformers else torch
    weights = options.weights or ("random" if transformers else "facebook/dinov2-small")
    lacks_peft = options.torch_python == sys.executable and not find_spec("peft")
    peft = [] if lacks_peft else transformers
    full, rehearsed = {
        "values": (["accelerator.values"], ["--batch=4"]),
        "profile": (training, [*tiny, "--least-steps=8"]),
        "step": (["step_time", *torch, "--ratios=7"], [*tiny, "--ratios=1", "--rounds=1"]),
        "encoder": (
            ["encoder", *transformers, f"--weights={weights}", "--photos=512", "--batches=64"],
            ["--photos=4", "--rounds=1"],
        ),
        "adapters": (
            ["adapters.step", *peft, "--sides=224", "--batch=32"],
            ["--sides=14", "--batch=1", "--blocks=1", "--rounds=1"],
        ),
        "train": (
            [*timed, "--recipe=cifar10_gpu"],
            [*tiny_stages, *brief],
        ),
        "wrn": (timed, [*tiny, *brief]),
    }[part]
    half = ["--half", "bfloat16"] * (part == "encoder" and not options.rehearse)
    module, *flags = [*full, *half, *rehearsed * options.rehearse]
    return [sys.executable, "-m", f"benchmarks.{module}", *flags]


def run_part(command: list[str], seconds: float | None) -> tuple[str, bool]:
    """What it printed, and whether it succeeded."""
    environment = {**os.environ, "HF_HUB_OFFLINE": "1"}
    environment.setdefault("CUDA_VISIBLE_DEVICES", "0")
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            return process.communicate(timeout=seconds)[0], process.returncode == 0
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)  # Training saves, and contenders are stopped.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE)
            process.kill()
            return f"{process.communicate()[0]}It did not end within {seconds:.0f} s.\n", False


def require_accelerator() -> None:
    program = "import jax, sys; sys.exit(jax.default_backend() == 'cpu')"
    if subprocess.run([sys.executable, "-c", program], check=False).returncode:
        sys.exit("error: JAX finds no accelerator; install its backend, or pass --rehearse")


def claim(output: Path, rehearses: bool) -> None:
    mark = output / (".rehearsal" if rehearses else ".accelerator_check")
    if output.exists() and not mark.exists() and (output.is_file() or any(output.iterdir())):
        sys.exit(f"error: {output} holds something else; use another --output")
    output.mkdir(parents=True, exist_ok=True)
    mark.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cifar", help="an .npz, or a folder with train/CLASS/* and test/CLASS/*")
    parser.add_argument("--parts", nargs="+", choices=LIMITS, default=_USUAL_PARTS)
    parser.add_argument("--output", type=Path, help="default: runs/accelerator or runs/rehearsal")
    parser.add_argument(
        "--torch-python",
        default=sys.executable if find_spec("torch") else None,
        help="a Python with PyTorch, transformers and peft; by default this one if it has PyTorch",
    )
    parser.add_argument(
        "--weights", help="the encoder's; with transformers, by default random ones"
    )
    parser.add_argument("--rehearse", action="store_true", help="at a tiny scale, on any device")
    options = parser.parse_args()
    options.output = options.output or Path(
        "runs", "rehearsal" if options.rehearse else "accelerator"
    )
    cifar = Path(options.cifar)
    is_folder = all((cifar / part).is_dir() for part in ("train", "test"))
    if not (is_folder or (cifar.suffix == ".npz" and cifar.is_file())):
        sys.exit(
            f"error: {options.cifar!r} must hold CIFAR-10, as an .npz or as train/CLASS/* and "
            "test/CLASS/*"
        )
    if options.rehearse:
        print("A rehearsal on a tiny network: these figures say nothing about speed or accuracy.\n")
    else:
        require_accelerator()
    claim(options.output, options.rehearse)

    failed = []
    for part in options.parts:
        saved = options.output / f"{part}.md"
        seconds = LIMITS[part] if len(options.parts) > 1 else _LIMIT_ALONE
        if saved.exists():
            text, succeeded = saved.read_text(), True
        else:
            command = command_of(part, options)
            text, succeeded = run_part(command, None if options.rehearse else seconds)
        with replacing(saved if succeeded else saved.with_suffix(".failed.md")) as file:
            file.write(text.encode())
        failed += [part] * (not succeeded)
        print(f"## {part}\n\n{text}", flush=True)
    if failed:
        sys.exit(f"error: {', '.join(failed)} failed; --parts with one part gives it 15 minutes")


if __name__ == "__main__":
    main()
