"""A step of either stage of `cifar10_fast`, fed as the training loop feeds it."""

from adsh_prg import process
from adsh_prg.parallel.devices import replicate
from adsh_prg.training.assembly import start
from adsh_prg.training.assembly.pretraining import Pretraining
from benchmarks import worker
from benchmarks.jax_side import build, serve


def main(stage: str, dtype: str) -> None:
    process.restart_with_huge_pages()
    process.keep_freed_memory()
    if stage == "pretraining":
        experiment = build({"dtype": dtype}, recipe="cifar10_fast")
        pretraining = Pretraining.of(experiment)
        serve(experiment, replicate(pretraining.first()), pretraining.feed())
    else:
        experiment = build({"dtype": dtype, "pretrain.steps": 0}, recipe="cifar10_fast")
        serve(experiment, start.fresh(experiment), experiment.feed())


if __name__ == "__main__":
    main(**worker.job())
