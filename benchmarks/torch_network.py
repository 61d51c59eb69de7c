"""WRN-28-2 in PyTorch, layer for layer as in `adsh_prg.models.backbones`."""

from torch import Tensor, nn


def norm_act(channels: int) -> nn.Module:
    return nn.Sequential(nn.BatchNorm2d(channels, momentum=0.001), nn.LeakyReLU(0.1, inplace=True))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = norm_act(inputs)
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            norm_act(outputs),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
        )
        self.project = (
            nn.Conv2d(inputs, outputs, 1, stride, bias=False) if inputs != outputs else None
        )

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activate(x)
        return (self.project(activated) if self.project else x) + self.residual(activated)


def wide_resnet(classes: int) -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(3, 16, 3, 1, 1, bias=False)]
    for inputs, outputs, stride in ((16, 32, 1), (32, 64, 2), (64, 128, 2)):
        layers += [Block(inputs, outputs, stride), *(Block(outputs, outputs, 1) for _ in range(3))]
    head = (norm_act(128), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, classes))
    return nn.Sequential(*layers, *head)
