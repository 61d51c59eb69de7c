"""The bundled networks, by their `model.name`."""

from typing import Any

from adsh_prg.models.backbones.convnet import ConvNet
from adsh_prg.models.backbones.linear import Linear
from adsh_prg.models.backbones.mlp import Mlp
from adsh_prg.models.backbones.pooled import PooledNet
from adsh_prg.models.backbones.resnet import ResNet
from adsh_prg.models.backbones.siglip import Siglip
from adsh_prg.models.backbones.vit import Dinov2, ViT
from adsh_prg.models.backbones.whitened import WhitenedNet
from adsh_prg.models.backbones.wide_resnet import WideResNet

NETWORKS: dict[str, Any] = {
    "wide_resnet": WideResNet,
    "resnet": ResNet,
    "convnet": ConvNet,
    "whitened": WhitenedNet,
    "pooled": PooledNet,
    "mlp": Mlp,
    "linear": Linear,
    "vit": ViT,
    "dinov2": Dinov2,
    "siglip": Siglip,
}
VECTOR_NETWORKS = ("mlp", "linear")
TRANSFORMERS = tuple(name for name, network in NETWORKS.items() if issubclass(network, ViT))
