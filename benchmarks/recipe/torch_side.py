"""A step of either stage of `cifar10_fast` in PyTorch, with channels last."""

import torch
from torch import nn
from torch.nn import functional

from benchmarks import worker
from benchmarks.recipe.torch_parts import Muon, contrastive_views, pooled_body
from benchmarks.torch_side import CLASSES, DEVICE, POOL, Trainer, serve

_BATCH, _VIEW_SIDE, _TEMPERATURE = 128, 24, 0.3


class Pretrainer:
    def __init__(self, half: bool) -> None:
        self.half = half
        self.body = pooled_body().to(DEVICE, memory_format=torch.channels_last)
        hidden = nn.Linear(128, 512, bias=False), nn.BatchNorm1d(512), nn.ReLU(inplace=True)
        self.projector = nn.Sequential(*hidden, nn.Linear(512, 128)).to(DEVICE)
        parameters = [*self.body.parameters(), *self.projector.parameters()]
        self.optimizer = Muon(parameters, torch.bfloat16 if half else torch.float32)
        self.images = torch.from_numpy(worker.random_images(POOL, CLASSES)[0]).to(DEVICE)
        self.partners = torch.arange(2 * _BATCH, device=DEVICE) ^ 1

    def step(self) -> None:
        rows = torch.randint(POOL, (_BATCH,), device=DEVICE).repeat_interleave(2)
        views = (contrastive_views(self.images[rows], _VIEW_SIDE) - 120) / 64
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=self.half):
            features = self.body(views.contiguous(memory_format=torch.channels_last))
        projections = functional.normalize(self.projector(features.float()))
        logits = (projections @ projections.T / _TEMPERATURE).fill_diagonal_(-torch.inf)
        self.optimizer.zero_grad()
        functional.cross_entropy(logits, self.partners).backward()
        self.optimizer.step()


def main(stage: str, dtype: str) -> None:
    half = dtype == "bfloat16"
    if stage == "pretraining":
        serve(Pretrainer(half).step, half)
        return
    network = nn.Sequential(pooled_body(), nn.Linear(128, CLASSES))
    trainer = Trainer(
        network,
        lambda parameters: Muon(parameters, getattr(torch, dtype)),
        tuned=True,
        half=half,
        ratio=1,
        operations=2,
    )
    serve(trainer.step, half)


if __name__ == "__main__":
    main(**worker.job())
