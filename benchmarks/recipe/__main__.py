"""Times both steps of `cifar10_fast`, each beside tuned PyTorch in the same precision."""

import argparse
import sys

from benchmarks.contest import TUNED_MEMORY, Contender, compete, print_table, share_one_card


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", required=True, help="a Python that has PyTorch")
    parser.add_argument("--stages", nargs="+", default=["pretraining", "classes"])
    parser.add_argument("--dtypes", nargs="+", default=["float32", "bfloat16"])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    share_one_card()

    rows = []
    for stage in options.stages:
        for dtype in options.dtypes:
            job = {"stage": stage, "dtype": dtype}
            ours = Contender("adsh_prg", sys.executable, "recipe.jax_side", **job)
            rival = Contender(
                "PyTorch", options.torch_python, "recipe.torch_side", TUNED_MEMORY, **job
            )
            compete([ours, rival], options.rounds)
            times = (f"{1000 * each.median:,.0f}" for each in (ours, rival))
            rows.append([stage, dtype, *times, f"{rival.relative_to(ours):.2f}"])
    print(f"On {ours.facts['device']}; {ours.facts['software']}; {rival.facts['software']}\n")
    print_table(["stage", "dtype", "ms a step", "ms in tuned PyTorch", "× as fast"], rows)


if __name__ == "__main__":
    main()
