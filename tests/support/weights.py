"""A random ResNet-18 of timm's, its forward pass in NumPy, a tiny DINOv2, and a stand-in Hub."""

import contextlib
import hashlib
import http.server
import json
import threading

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file

BLOCKS = [(f"layer{stage + 1}.{block}", 64 * 2**stage) for stage in range(4) for block in range(2)]


def random_resnet18():
    rng, tensors = np.random.default_rng(0), {}

    def add(conv, norm, inputs, outputs, size):
        kernel = rng.standard_normal((outputs, inputs, size, size), np.float32)
        tensors[f"{conv}.weight"] = kernel / np.float32(size * inputs**0.5)
        for name in ("weight", "running_var", "bias", "running_mean"):
            low = 0.5 if name in ("weight", "running_var") else -0.5
            tensors[f"{norm}.{name}"] = low + rng.random(outputs, np.float32)
        tensors[f"{norm}.num_batches_tracked"] = np.array(7)

    add("conv1", "bn1", 3, inputs := 64, 7)
    for block, outputs in BLOCKS:
        add(f"{block}.conv1", f"{block}.bn1", inputs, outputs, 3)
        add(f"{block}.conv2", f"{block}.bn2", outputs, outputs, 3)
        if inputs != outputs:
            add(f"{block}.downsample.0", f"{block}.downsample.1", inputs, outputs, 1)
        inputs = outputs
    head = rng.normal(0, 0.05, (7, 512)).astype(np.float32)
    return tensors | {"fc.weight": head, "fc.bias": np.zeros(7, np.float32)}


def features(tensors, image):
    """He et al.'s network on one normalised image [C, H, W]."""

    def windows(x, size, stride):
        padded = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
        return sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]

    def layer(x, conv, norm, stride=1):
        kernel = tensors[f"{conv}.weight"]
        x = np.tensordot(kernel, windows(x, kernel.shape[-1], stride), [(1, 2, 3), (0, 3, 4)])
        names = ("running_mean", "running_var", "weight", "bias")
        mean, variance, scale, bias = (tensors[f"{norm}.{name}"][:, None, None] for name in names)
        return (x - mean) / np.sqrt(variance + 1e-5) * scale + bias

    x = windows(layer(image, "conv1", "bn1", 2).clip(0), 3, 2).max((3, 4))
    for block, outputs in BLOCKS:
        stride = outputs // len(x)
        y = layer(x, f"{block}.conv1", f"{block}.bn1", stride).clip(0)
        if stride == 2:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = (x + layer(y, f"{block}.conv2", f"{block}.bn2")).clip(0)
    return x.mean((1, 2))


@contextlib.contextmanager
def hub(folder, name):
    """Serves the files of `folder` as the model `name`, on loopback, and yields its address."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(folder / path.removeprefix(f"/{name}/resolve/main/").replace("/", "_"))

        def send_head(self):
            if "/gated/" not in self.path:
                return super().send_head()
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            return self.end_headers()

        def end_headers(self):
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
            super().end_headers()

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write_dinov2(folder, depth=1, seed=0):
    """A random DINOv2 with one attention head, as `transformers` saves it."""
    rng, size = np.random.default_rng(seed), 64
    shapes = {
        "embeddings.cls_token": (1, 1, size),
        "embeddings.position_embeddings": (1, 5, size),
        "embeddings.patch_embeddings.projection.weight": (size, 3, 14, 14),
        "embeddings.patch_embeddings.projection.bias": (size,),
        "layernorm.weight": (size,),
        "layernorm.bias": (size,),
    }
    layers = {f"attention.attention.{role}": (size, size) for role in ("query", "key", "value")}
    layers |= {"attention.output.dense": (size, size), "norm1": (size,), "norm2": (size,)}
    layers |= {"mlp.fc1": (4 * size, size), "mlp.fc2": (size, 4 * size)}
    for block in (f"encoder.layer.{number}" for number in range(depth)):
        shapes |= {f"{block}.layer_scale{number}.lambda1": (size,) for number in (1, 2)}
        for name, shape in layers.items():
            shapes |= {f"{block}.{name}.weight": shape, f"{block}.{name}.bias": shape[:1]}
    tensors = {
        name: (len(shape) == 1 and "bias" not in name)
        + 0.1 * rng.standard_normal(shape, np.float32)
        for name, shape in shapes.items()
    }
    folder.mkdir(parents=True)
    save_file(tensors, folder / "model.safetensors")
    config = {"model_type": "dinov2", "num_attention_heads": 1, "num_hidden_layers": depth}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def write_siglip(folder):
    """A random SigLIP 2 with one block and one attention head, and a tokenizer of five words."""
    rng, size = np.random.default_rng(0), 64
    layers = {f"self_attn.{role}_proj": (size, size) for role in ("q", "k", "v", "out")}
    mlp = {"mlp.fc1": (4 * size, size), "mlp.fc2": (size, 4 * size)}
    layers |= {"layer_norm1": (size,), "layer_norm2": (size,), **mlp}
    modules = {
        f"{tower}_model.encoder.layers.0.{name}": shape
        for tower in ("vision", "text")
        for name, shape in layers.items()
    }
    pooling = {"attention.out_proj": (size, size), "layernorm": (size,), **mlp}
    modules |= {f"vision_model.head.{name}": shape for name, shape in pooling.items()}
    modules |= {"vision_model.embeddings.patch_embedding": (size, 3, 16, 16)}
    modules |= {"vision_model.post_layernorm": (size,), "text_model.final_layer_norm": (size,)}
    modules |= {"text_model.head": (size, size)}
    shapes = {f"{name}.weight": shape for name, shape in modules.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in modules.items()}
    shapes |= {
        "vision_model.embeddings.position_embedding.weight": (4, size),
        "vision_model.head.probe": (1, 1, size),
        "vision_model.head.attention.in_proj_weight": (3 * size, size),
        "vision_model.head.attention.in_proj_bias": (3 * size,),
        "text_model.embeddings.position_embedding.weight": (16, size),
        "text_model.embeddings.token_embedding.weight": (5, size),
        "logit_scale": (1,),
    }
    tensors = {
        name: ("norm" in name and "bias" not in name) + 0.1 * rng.standard_normal(shape, np.float32)
        for name, shape in shapes.items()
    }
    folder.mkdir(parents=True)
    save_file(tensors, folder / "model.safetensors")
    tower = {"num_attention_heads": 1, "num_hidden_layers": 1}
    config = {
        "vision_config": {**tower, "image_size": 32},
        "text_config": {**tower, "vocab_size": 256_000},
    }
    (folder / "config.json").write_text(json.dumps({"model_type": "siglip", **config}))
    vocabulary = {word: at for at, word in enumerate(["<pad>", "<unk>", "blue", "green", "red"])}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"}
    tokenizer = {"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps({**tokenizer, "added_tokens": []}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    (folder / "preprocessor_config.json").write_text(json.dumps({"resample": 2}))
    return folder


def lora_factors():
    """A and B of rank 4 for the last two of three tiny blocks, by block and projection."""
    rng = np.random.default_rng(1)
    return {
        (block, role): [0.3 * rng.standard_normal(size, np.float32) for size in [(64, 4), (4, 64)]]
        for block in (1, 2)
        for role in ("query", "value")
    }


def scaled_images():
    return np.random.default_rng(2).standard_normal((2, 28, 28, 3), np.float32)
