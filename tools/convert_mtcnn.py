"""Rebuild the detector's three ONNX files from facenet-pytorch's networks."""

import torch
from facenet_pytorch.models.mtcnn import ONet, PNet, RNet
from torch import Tensor, nn
from torch.nn import functional

from msdnn_mm.faces.detector import NETWORKS


class Stage(nn.Module):
    """One network, taking uint8 RGB pictures."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        # The first convolution has no padding, so it can absorb the normalisation exactly.
        first = network.conv1
        first.weight.data /= 128
        first.bias.data -= 127.5 * first.weight.data.sum(dim=(1, 2, 3))
        self.network = network

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        *geometry, classes = self.network(images.permute(0, 3, 1, 2).float())
        scores = classes[:, 1:]
        if not isinstance(self.network, PNet):
            return torch.cat([scores, *geometry], dim=1)
        # Keeping local peaks does the work of the first non-maximum suppression.
        peaks = scores * (scores >= functional.max_pool2d(scores, 3, 1, 1))
        return peaks[:, 0], geometry[0]


def main() -> None:
    for network, side in ((PNet(), 12), (RNet(), 24), (ONet(), 48)):
        free = {0: "batch", 1: "height", 2: "width"} if side == 12 else {0: "batch"}
        torch.onnx.export(
            Stage(network).eval(),
            (torch.zeros(1, side, side, 3, dtype=torch.uint8),),
            NETWORKS / f"{type(network).__name__.lower()}.onnx",
            input_names=["images"],
            dynamic_axes={"images": free},
            opset_version=17,
            dynamo=False,
        )


if __name__ == "__main__":
    main()
