"""The bundled networks' usual sizes and weights, which are known without importing JAX."""

DEFAULT_WEIGHTS = "timm/resnet18.a1_in1k"
DEFAULT_TRANSFORMER = "facebook/dinov2-small"
ADAPTERS = {"lora": (8, 1.0), "adaptformer": (16, 0.1)}  # rank and scale
NETWORK_SIZES = {  # depth and width
    "wide_resnet": (28, 2),
    "resnet": (18, 1),
    "convnet": (4, 1),
    "whitened": (3, 1),
    "pooled": (2, 1),
    "mlp": (2, 2),
    "linear": (1, 1),
    "vit": (12, 12),
    "dinov2": (12, 6),
    "siglip": (12, 12),
}
