"""A trained model as a function from uint8 crops to ages, which is also what gets exported."""

from pathlib import Path

import numpy as np
import torch
from mmpretrain.models import ImageClassifier
from torch import Tensor, nn

from msdnn_mm.formats.description import Description
from msdnn_mm.inference.loading import AgeNetwork
from msdnn_mm.models import AgeDataPreprocessor
from msdnn_mm.models.regressor import estimate
from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.rebuild import load_model


class CropsToAges(nn.Module):
    """The model with its own preprocessor in front, so the two cannot drift apart."""

    def __init__(self, model: ImageClassifier) -> None:
        super().__init__()
        self.model = model
        self.eval()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        preprocessor = self.model.data_preprocessor
        if isinstance(preprocessor, AgeDataPreprocessor):
            batch = {"faces": images}
        else:
            batch = {"inputs": images.permute(0, 3, 1, 2).flip(1)}
        return estimate(self.model, preprocessor(batch)["inputs"])

    @torch.no_grad()
    def run(self, crops: np.ndarray) -> list[np.ndarray]:
        return [output.cpu().numpy() for output in self(torch.tensor(crops))]


def open_checkpoint(path: Path, device: str | None) -> tuple[AgeNetwork, Description]:
    """A checkpoint on ``device``, by default on a GPU if there is one."""
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise InputError("PyTorch finds no GPU here. Use the device 'cpu'.")
    model, description = load_model(path)
    return CropsToAges(model.to(device)).run, description
