"""The network `pooled`, Muon and SimCLR's views in PyTorch, each on a whole batch at once."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

_YIQ = torch.tensor([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


class PatchWhitening(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.components = nn.Conv2d(3, 12, 2, bias=False).requires_grad_(False)
        self.norm = nn.BatchNorm2d(12, eps=0.008, affine=False)

    @torch.no_grad()
    def forward(self, images: Tensor) -> Tensor:
        whitened = self.norm(self.components(functional.pad(images, (0, 1, 0, 1), "replicate")))
        return torch.cat([whitened, -whitened], 1).relu_()


def pooled_body() -> nn.Module:
    """It ends in 128 features."""
    layers: list[nn.Module] = [PatchWhitening()]
    for inputs, outputs in ((24, 32), (32, 64), (64, 128)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.MaxPool2d(2)]
        layers += [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        layers += [nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)]
        layers += [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class Muon:
    """For the kernels of convolutions, with a fused Adam for all else."""

    def __init__(self, parameters: Iterable[Tensor], dtype: torch.dtype) -> None:
        trained, self.dtype = [x for x in parameters if x.requires_grad], dtype
        self.kernels = [x for x in trained if x.ndim == 4]
        self.momenta = [torch.zeros_like(x) for x in self.kernels]
        self.adam = torch.optim.AdamW([x for x in trained if x.ndim < 4], 0.003, fused=True)

    def zero_grad(self) -> None:
        self.adam.zero_grad()
        for kernel in self.kernels:
            kernel.grad = None

    @torch.no_grad()
    def step(self) -> None:
        self.adam.step()
        for kernel, momentum in zip(self.kernels, self.momenta, strict=True):
            momentum.lerp_(kernel.grad, 0.1)
            update = self._orthogonalized(kernel.grad.lerp(momentum, 0.9).flatten(1))
            longest = (kernel.norm() / len(kernel) ** 0.5).clamp(min=1)
            kernel.add_(update.view(kernel.shape), alpha=-0.02)
            kernel.mul_(longest / (kernel.norm() / len(kernel) ** 0.5).clamp(min=longest))

    def _orthogonalized(self, matrix: Tensor) -> Tensor:
        (a, b, c), x = _NEWTON_SCHULZ, (matrix / (matrix.norm() + 1e-8)).to(self.dtype)
        for _ in range(4):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
        return x


def contrastive_views(images: Tensor, side: int) -> Tensor:
    """uint8 [N, H, W, 3] -> float32 [N, 3, side, side]: a crop, a flip and other colours."""
    count, draws = len(images), torch.rand(11, len(images), device=images.device)
    area = 0.2 + 0.8 * draws[0]
    ratio = (1 / area).clamp(max=4 / 3) ** (2 * draws[1] - 1)
    sides = torch.stack([area * ratio, area / ratio], 1).sqrt()
    centres = (2 * draws[2:4].T - 1) * (1 - sides)
    sides[:, 0] *= torch.where(draws[4] < 0.5, -1, 1)
    boxes = torch.cat([sides.diag_embed(), centres[..., None]], 2)
    grid = functional.affine_grid(boxes, [count, 3, side, side], align_corners=False)
    views = functional.grid_sample(
        images.permute(0, 3, 1, 2).float(), grid, padding_mode="border", align_corners=False
    ).flatten(2)

    changes = (draws[5] < 0.8) * 0.4 * (2 * draws[6:10] - 1)
    brightness, contrast, saturation = 1 + changes[:3]
    saturation, angle = saturation * (draws[10] >= 0.2), changes[3] * math.pi / 2
    cos, sin, zero = saturation * angle.cos(), saturation * angle.sin(), torch.zeros_like(angle)
    turn = torch.stack([zero + 1, zero, zero, zero, cos, -sin, zero, sin, cos], 1).view(-1, 3, 3)
    yiq = _YIQ.to(images.device)
    matrix = (brightness * contrast)[:, None, None] * (yiq.inverse() @ turn @ yiq)
    offset = brightness * (1 - contrast) * (views.mean(2) @ yiq[0])
    views = torch.baddbmm(offset[:, None, None], matrix, views).clamp_(0, 255)
    return views.view(count, 3, side, side)
