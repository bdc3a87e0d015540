"""A trained model as a function from uint8 crops to ages, which is also what gets exported."""

import numpy as np
import torch
from mmpretrain.models import ImageClassifier
from torch import Tensor, nn

from msdnn_mm.models.backbones.frozen import FrozenStages
from msdnn_mm.models.preprocessor import AgeDataPreprocessor
from msdnn_mm.models.regressor import estimate


class CropsToAges(nn.Module):
    """The model with its own preprocessor in front, so the two cannot drift apart."""

    def __init__(self, model: ImageClassifier) -> None:
        super().__init__()
        self.model = model
        if isinstance(model.backbone, FrozenStages):
            model.backbone.take_weights()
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
