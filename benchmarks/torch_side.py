"""FixMatch with PRG in PyTorch: *plain*, as the papers' code works, and *tuned* by an expert."""

import collections
import copy
import functools
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks import torch_data, worker
from benchmarks.torch_network import wide_resnet

CLASSES, POOL, LABELS, BATCH, WINDOW = 10, 50_000, 72, 64, 128
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# Elsewhere bfloat16 is emulated, and several times slower than float32.
HAS_BFLOAT16 = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


class Guidance:
    def __init__(self, vectorised: bool) -> None:
        self.vectorised = vectorised
        self.bank = torch.full((POOL,), -1, device=DEVICE)
        self.window: collections.deque[Tensor] = collections.deque()
        self.totals = torch.zeros(CLASSES + 1, CLASSES, device=DEVICE)  # C, then L

    def __call__(self, probs: Tensor, indices: Tensor) -> Tensor:
        current, (transitions, mass) = probs.argmax(1), self.totals.split(CLASSES)
        walk = (transitions / transitions.sum(1, True).clamp(1)).fill_diagonal_(1 / (CLASSES - 1))
        rectified = functional.normalize((walk / mass.clamp(1))[current] * probs, p=1)

        counts = torch.zeros_like(self.totals)
        if self.vectorised:
            previous = self.bank[indices]
            moved = (previous >= 0) & (previous != current)
            counts.index_put_((previous, current), moved.float(), accumulate=True)
            self.bank[indices] = current
        else:
            for index, now in zip(indices, current, strict=True):
                before = self.bank[index.item()].item()
                if before not in (-1, now.item()):
                    counts[before, now] += 1
                self.bank[index] = now
        counts[CLASSES] = probs.sum(0)
        self.window.append(counts)
        self.totals += counts - (self.window.popleft() if len(self.window) > WINDOW else 0)
        return rectified


class Trainer:
    def __init__(
        self,
        network: nn.Module,
        make_optimizer: Callable[[list[Tensor]], Any],
        *,
        tuned: bool,
        half: bool,
        ratio: int,
        operations: int = 3,
    ) -> None:
        self.tuned, self.half, self.guidance = tuned, half, Guidance(vectorised=tuned)
        self.layout = torch.channels_last if tuned else torch.contiguous_format
        network = network.to(DEVICE, memory_format=self.layout)
        self.live, self.average = (
            list(network.parameters()),
            list(copy.deepcopy(network).parameters()),
        )
        self.network = torch.compile(network) if tuned and DEVICE.type == "cuda" else network
        self.optimizer = make_optimizer(self.live)
        images, labels = worker.random_images(POOL, CLASSES)
        labeled = torch_data.Views(images, labels[:LABELS], (torch_data.weak,))
        strong = functools.partial(torch_data.strong, operations=operations)
        pool = torch_data.Views(images, np.arange(POOL), (torch_data.weak, strong))
        self.labeled = torch_data.batches(labeled, BATCH, 0.1)
        self.pool = torch_data.batches(pool, BATCH * ratio, 0.8)

    def logits(self, *views: Tensor) -> tuple[Tensor, ...]:
        images = torch.cat(views).permute(0, 3, 1, 2).contiguous(memory_format=self.layout)
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=self.half):
            logits = self.network((images.float() - 120) / 64)
        return logits.float().split([len(view) for view in views])

    def step(self) -> None:
        labels, images, indices, weak, strong = (
            part.to(DEVICE, non_blocking=True) for part in (*next(self.labeled), *next(self.pool))
        )
        if self.tuned:
            with torch.no_grad():
                (weak,) = self.logits(weak)
            images, strong = self.logits(images, strong)
        else:
            images, weak, strong = self.logits(images, weak, strong)
        confidence, targets = self.guidance(weak.detach().softmax(1), indices).max(1)
        pool_losses = functional.cross_entropy(strong, targets, reduction="none")
        loss = (
            functional.cross_entropy(images, labels) + (pool_losses * (confidence >= 0.95)).mean()
        )
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        with torch.no_grad():
            if self.tuned:
                torch._foreach_lerp_(self.average, self.live, 0.001)
            else:
                for average, live in zip(self.average, self.live, strict=True):
                    average.lerp_(live, 0.001)


def serve(step: Callable[[], None], half: bool) -> None:
    torch.backends.cudnn.benchmark = True
    on_gpu = DEVICE.type == "cuda"

    def take_steps(count: int) -> None:
        for _ in range(count):
            step()
        if on_gpu:
            torch.cuda.synchronize()

    def describe() -> dict[str, Any]:
        return {
            "software": f"Python {platform.python_version()}, PyTorch {torch.__version__}",
            "device": torch.cuda.get_device_name() if on_gpu else "cpu",
            "prepared": torch_data.most_prepared(),
            "dtype": "bfloat16" if half else "float32",
            "peak_bytes": torch.cuda.max_memory_allocated() if on_gpu else worker.host_peak_bytes(),
        }

    worker.serve(take_steps, describe)


def main(tuned: bool, ratio: int) -> None:
    def sgd(parameters: list[Tensor]) -> torch.optim.SGD:
        return torch.optim.SGD(
            parameters, 0.03, 0.9, weight_decay=5e-4, nesterov=True, fused=tuned or None
        )

    half = tuned and HAS_BFLOAT16
    serve(Trainer(wide_resnet(CLASSES), sgd, tuned=tuned, half=half, ratio=ratio).step, half)


if __name__ == "__main__":
    main(**worker.job())
