"""A FixMatch step with LoRA in DINOv2-small, beside `transformers` with `peft`."""

import argparse
import sys

from benchmarks.contest import Contender, compete, print_table, share_one_card


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", help="a Python that has transformers and peft")
    parser.add_argument("--sides", type=int, nargs="+", default=[98, 224])
    parser.add_argument("--batch", type=int, default=8, help="labelled; the pool's is twice that")
    parser.add_argument("--blocks", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--dtypes", nargs="+", default=["float32"])
    options = parser.parse_args()
    share_one_card()

    rows = []
    for side in options.sides:
        for dtype in options.dtypes:
            job = {"side": side, "batch": options.batch, "blocks": options.blocks, "dtype": dtype}
            ours = Contender("adsh_prg", sys.executable, "adapters.jax_side", **job)
            if not options.torch_python:
                compete([ours], options.rounds)
                rows.append([str(side), dtype, f"{1000 * ours.median:,.0f}", "", ""])
                continue
            rival = Contender("peft", options.torch_python, "adapters.torch_side", **job)
            compete([ours, rival], options.rounds)
            times = (f"{1000 * each.median:,.0f}" for each in (ours, rival))
            rows.append([str(side), dtype, *times, f"{rival.relative_to(ours):.2f}"])
    software = [ours.facts["software"]]
    if options.torch_python:
        software.append(rival.facts["software"])
    print(
        f"{options.batch} + {2 * options.batch} images, LoRA in {options.blocks} blocks, "
        f"on {ours.facts['device']}; {'; '.join(software)}\n"
    )
    print_table(["pixels", "dtype", "ms a step with adapters", "ms with `peft`", "× as fast"], rows)


if __name__ == "__main__":
    main()
