"""Whole WRN-28-2 training steps beside two PyTorch baselines. Run it with `make bench`."""

import argparse
import json
import sys

from benchmarks.contest import TUNED_MEMORY, Contender, compete, print_table, share_one_card


def compare(options: argparse.Namespace, ratio: int) -> None:
    def rival(name: str, tuned: bool) -> Contender:
        memory = TUNED_MEMORY if tuned else ""
        return Contender(name, options.torch_python, "torch_side", memory, tuned=tuned, ratio=ratio)

    fields = {"unlabeled_ratio": ratio, **json.loads(options.fields)}
    ours = [Contender("`adsh_prg`", path, "jax_side", overrides=fields) for path in options.python]
    rivals = [rival("plain PyTorch", False), rival("tuned PyTorch", True)] * bool(
        options.torch_python
    )
    contenders = [*rivals, *ours]
    compete(contenders, options.rounds, by_part=ours)

    print(f"64 + {64 * ratio} images on {contenders[0].facts['device']}, {options.rounds} rounds\n")
    print_table(
        [
            "",
            "software",
            "dtype",
            "ms a step (range)",
            "× plain",
            "× tuned",
            "peak GB",
        ],
        (
            [
                contender.name,
                contender.facts["software"],
                contender.facts["dtype"],
                f"{1e3 * contender.median:,.0f} ({1e3 * min(contender.times):,.0f} to "
                f"{1e3 * max(contender.times):,.0f})",
                *([f"{other.relative_to(contender):.2f}" for other in rivals] or ["", ""]),
                f"{contender.facts['peak_bytes'] / 1e9:.1f}",
            ]
            for contender in contenders
        ),
    )
    for contender in ours:
        print_parts(contender)


def print_parts(contender: Contender) -> None:
    facts, step = contender.facts, contender.median
    achieved, peak = facts["flops"] / step / 1e9, facts["peak_flops"] / 1e9
    print(f"{achieved:,.0f} GFLOP/s, where a large matrix product reaches {peak:,.0f}\n")
    parts = {
        **facts["parts"],
        "gradient pass (the rest)": step - sum(facts["parts"].values()),
    }
    rows = ([name, f"{1e3 * time:,.1f}", f"{time / step:.2%}"] for name, time in parts.items())
    print_table(["part", "ms", "share of the step"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", help="a Python that has PyTorch")
    parser.add_argument("--python", nargs="+", default=[sys.executable], help="those with adsh_prg")
    parser.add_argument("--ratios", nargs="+", type=int, default=[2, 7])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--fields", default="{}", help="of the config, as JSON")
    options = parser.parse_args()
    # All contenders share one GPU, and each should use exactly one.
    share_one_card()
    for ratio in options.ratios:
        compare(options, ratio)


if __name__ == "__main__":
    main()
