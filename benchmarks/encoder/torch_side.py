"""`transformers` on the same pixels, with loader workers and reduced JPEG decoding."""

import platform
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch.utils.data import DataLoader, Dataset

from benchmarks import worker

SIDE = 224
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Photos(Dataset):
    def __init__(self, folder: str, resample: Image.Resampling) -> None:
        self.paths, self.resample = sorted(Path(folder).iterdir()), resample

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> np.ndarray:
        with Image.open(self.paths[index]) as image:
            image.draft(None, (2 * SIDE, 2 * SIDE))
            return np.array(image.convert("RGB").resize((SIDE, SIDE), self.resample))


def write_random_weights(folder: str) -> None:
    """DINOv2-small's shapes, for timing without a network."""
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    transformers.Dinov2Model(config).save_pretrained(folder)


def main(weights: str, photos: str, output: str, dtype: str, batch: int) -> None:
    kind = getattr(torch, dtype)
    model = transformers.AutoModel.from_pretrained(weights, dtype=kind).to(DEVICE).eval()
    levels, resample = IMAGENET, Image.Resampling.BICUBIC
    if model.config.model_type == "siglip":  # as SigLIP 2 has it
        model, levels, resample = model.vision_model, ([0.5] * 3,) * 2, Image.Resampling.BILINEAR
    mean, std = (255 * torch.tensor(values, device=DEVICE) for values in levels)
    on_gpu = DEVICE.type == "cuda"
    workers = min(16, worker.usable_cores()) if on_gpu else 1
    loader = DataLoader(
        Photos(photos, resample),
        batch,
        num_workers=workers,
        persistent_workers=True,
        pin_memory=on_gpu,
    )

    @torch.inference_mode()
    def embed(images: torch.Tensor) -> torch.Tensor:
        scaled = (images.to(DEVICE, non_blocking=True) - mean) / std
        return model(scaled.permute(0, 3, 1, 2).to(kind)).pooler_output.float()

    def take_steps(count: int) -> None:
        for _ in range(count):
            features = torch.cat([embed(images) for images in loader]).cpu().numpy()
        np.save(output, features)

    def describe() -> dict[str, Any]:
        return {
            "software": f"Python {platform.python_version()}, PyTorch {torch.__version__}",
            "device": torch.cuda.get_device_name() if on_gpu else "cpu",
            "dtype": dtype,
        }

    worker.serve(take_steps, describe)


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    main(**worker.job())
