"""A random ResNet-18 in timm's format, its forward pass in NumPy, and a stand-in for the Hub."""

import contextlib
import hashlib
import http.server
import threading

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
