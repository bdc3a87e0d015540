"""Rebuild the detector's three ONNX files from facenet-pytorch's networks.

The outputs stay the same; the layers are rewritten into forms that ONNX Runtime runs quickly.
"""

import torch
from facenet_pytorch.models.mtcnn import ONet, PNet, RNet
from torch import Tensor, nn
from torch.nn import functional

from msdnn_mm.faces.detector import NETWORKS


class ConvPReLU(nn.Module):
    """PReLU as ``a x + (1 - a) relu(x)``.

    ONNX Runtime's own PRelu takes longer than the convolutions round it, and makes it leave its
    blocked memory layout. Depthwise 1x1 convolutions do neither.
    """

    def __init__(self, prelu: nn.PReLU) -> None:
        super().__init__()
        slopes = prelu.weight.data.view(-1, 1, 1, 1)
        self.linear, self.bent = nn.Parameter(slopes), nn.Parameter(1 - slopes)

    def forward(self, x: Tensor) -> Tensor:
        groups = len(self.linear)
        linear = functional.conv2d(x, self.linear, groups=groups)
        return linear + functional.conv2d(x.relu(), self.bent, groups=groups)


def pad_channels(network: nn.Module, first: str, second: str) -> None:
    """Add idle channels between two convolutions, up to the 16 of a vector register."""
    before, after = getattr(network, f"conv{first}"), getattr(network, f"conv{second}")
    prelu, extra = getattr(network, f"prelu{first}"), -before.out_channels % 16
    before.weight.data = functional.pad(before.weight.data, (0, 0, 0, 0, 0, 0, 0, extra))
    before.bias.data = functional.pad(before.bias.data, (0, extra))
    prelu.weight.data = functional.pad(prelu.weight.data, (0, extra))
    after.weight.data = functional.pad(after.weight.data, (0, 0, 0, 0, 0, extra))


class Stage(nn.Module):
    """One network, taking uint8 RGB pictures, or RGBX for the second."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        # The first convolution has no padding, so it can absorb the normalisation exactly.
        network.conv1.weight.data /= 128
        network.conv1.bias.data -= 127.5 * network.conv1.weight.data.sum(dim=(1, 2, 3))
        pad_channels(network, "1", "2")
        for number in "1234":
            if hasattr(network, f"conv{number}"):
                setattr(network, f"prelu{number}", ConvPReLU(getattr(network, f"prelu{number}")))
        if isinstance(network, PNet):
            network.softmax4_1 = nn.Identity()
        self.network = network

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        *geometry, classes = self.network(images.permute(0, 3, 1, 2)[:, :3].float())
        if not isinstance(self.network, PNet):
            return torch.cat([classes[:, 1:], *geometry], dim=1)
        logits = classes[:, 1:] - classes[:, :1]
        # Keeping local peaks does the work of the first non-maximum suppression.
        peaks = logits.sigmoid() * (logits >= functional.max_pool2d(logits, 3, 1, 1))
        return peaks[:, 0], geometry[0]


def main() -> None:
    for network, side in ((PNet(), 12), (RNet(), 24), (ONet(), 48)):
        free = {0: "batch", 1: "height", 2: "width"} if side == 12 else {0: "batch"}
        torch.onnx.export(
            Stage(network).eval(),
            (torch.zeros(1, side, side, 4 if side == 24 else 3, dtype=torch.uint8),),
            NETWORKS / f"{type(network).__name__.lower()}.onnx",
            input_names=["images"],
            dynamic_axes={"images": free},
            opset_version=17,
            dynamo=False,
        )


if __name__ == "__main__":
    main()
