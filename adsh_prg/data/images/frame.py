"""The shape and the levels that images are brought to."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from adsh_prg.data.images.depth import Window

DEFAULT_SIDE = 64


@dataclasses.dataclass(frozen=True)
class Frame:
    """The shape that images are brought to. A zero leaves the choice to the data."""

    height: int = 0
    width: int = 0
    channels: int = 0
    fit: str = "stretch"
    window: Window = ()  # for samples of more than 8 bits
    resample: str = "bicubic"  # or "bilinear"

    @classmethod
    def asked(
        cls, height: int, width: int, channels: int, fit: str, window: Sequence[float]
    ) -> "Frame":
        """From the fields of `config.data`, where one side alone asks for a square."""
        return cls(height or width, width or height, channels, fit, tuple(window))

    def cache_key(self, key: bytes, name: str) -> bytes:
        """The mark stands for how alpha bands are read. Changing it spares the cached JPEGs."""
        return key if name.lower().endswith((".jpg", ".jpeg")) else key + b"+"

    @property
    def suffix(self) -> str:
        """Tells cache entries apart."""
        size = f"-{self.height}x{self.width}-{self.fit}" if self.height else ""
        channels = f"-c{self.channels}" if self.channels else ""
        resample = "" if self.resample == "bicubic" else f"-{self.resample}"
        return size + channels + resample + "".join(f"-w{level!r}" for level in self.window)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    def completed(self, height: int, width: int, channels: int) -> "Frame":
        height, width = self.height or height, self.width or width
        return dataclasses.replace(
            self, height=height, width=width, channels=self.channels or channels
        )

    def apply(self, image: Image.Image) -> np.ndarray:
        image = image.convert("L" if self.channels == 1 else "RGB")
        size, resample = (self.width, self.height), Image.Resampling[self.resample.upper()]
        if self.fit == "crop":
            image = ImageOps.fit(image, size, resample)
        elif self.fit == "pad":
            scale = min(self.width / image.width, self.height / image.height)
            inner = image.resize([max(1, round(side * scale)) for side in image.size], resample)
            image = Image.new(image.mode, size)
            image.paste(inner, ((self.width - inner.width) // 2, (self.height - inner.height) // 2))
        else:
            image = image.resize(size, resample)
        return np.asarray(image).reshape(self.height, self.width, self.channels)

    def apply_to_arrays(self, images: np.ndarray) -> np.ndarray:
        """For uint8 [N, H, W, C]."""
        frame = self.completed(*images.shape[1:])
        if frame.shape == images.shape[1:]:
            return images
        planes = images[..., 0] if images.shape[-1] == 1 else images
        return np.stack([frame.apply(Image.fromarray(image)) for image in planes])
