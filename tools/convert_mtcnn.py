"""Rebuild the detector's three ONNX files from facenet-pytorch's networks.

The outputs stay the same; the layers are rewritten into forms that ONNX Runtime runs quickly.
"""

import torch
from facenet_pytorch.models.mtcnn import ONet, PNet, RNet
from torch import Tensor, nn
from torch.nn import functional

from msdnn_mm.faces.cascade import NETWORKS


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


class PooledPReLU(nn.Module):
    """PReLU moved after a max-pool, where the map is a quarter of the size.

    The two commute unless the slope ``a`` is negative. Then the result is the larger of
    ``max x`` and ``-a max -x``, so the convolution before gets a negated copy of each such channel.
    """

    def __init__(self, conv: nn.Conv2d, prelu: nn.PReLU, pool: nn.MaxPool2d, used: int) -> None:
        super().__init__()
        slopes = prelu.weight.data
        falling = (slopes < 0).nonzero()[:, 0]
        copies = used + torch.arange(len(falling))
        conv.weight.data[copies] = -conv.weight.data[falling]
        conv.bias.data[copies] = -conv.bias.data[falling]
        # Each case has the form p x + q relu(r x), where r mixes a channel with its copy.
        mix = -torch.eye(len(slopes))
        mix[falling, copies] = -slopes[falling]
        self.pool, self.mix = pool, nn.Parameter(mix[..., None, None])
        self.bent = nn.Parameter((1 - slopes.clamp(min=0)).view(-1, 1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.pool(x)
        bent = functional.conv2d(x, self.mix).relu()
        return x + functional.conv2d(bent, self.bent, groups=len(self.bent))


def pad_channels(network: nn.Module, first: str, second: str) -> None:
    """Add idle channels between two convolutions, up to the 16 of a vector register."""
    before, after = getattr(network, f"conv{first}"), getattr(network, f"conv{second}")
    prelu, extra = getattr(network, f"prelu{first}"), -before.out_channels % 16
    before.weight.data = functional.pad(before.weight.data, (0, 0, 0, 0, 0, 0, 0, extra))
    before.bias.data = functional.pad(before.bias.data, (0, extra))
    prelu.weight.data = functional.pad(prelu.weight.data, (0, extra))
    after.weight.data = functional.pad(after.weight.data, (0, 0, 0, 0, 0, extra))


def planes(images: Tensor) -> Tensor:
    """(N, H, W, RGB or RGBX) uint8 as (N, 3, H, W) floats."""
    return images.permute(0, 3, 1, 2)[:, :3].float()


class Stage(nn.Module):
    """One network. The first two take uint8 RGBX pictures, as Pillow holds them; the last, RGB."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        # The first convolution has no padding, so it can absorb the normalisation exactly.
        network.conv1.weight.data /= 128
        network.conv1.bias.data -= 127.5 * network.conv1.weight.data.sum(dim=(1, 2, 3))
        pad_channels(network, "1", "2")
        self.network = network
        self.rewrite_layers()

    def rewrite_layers(self) -> None:
        for number in "1234":
            if hasattr(self.network, f"conv{number}"):
                name = f"prelu{number}"
                setattr(self.network, name, ConvPReLU(getattr(self.network, name)))

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        *geometry, classes = self.network(planes(images))
        return torch.cat([classes[:, 1:], *geometry], dim=1)


class ScanningStage(Stage):
    """The first network, which takes a whole picture and gives maps of peaks and box offsets."""

    def rewrite_layers(self) -> None:
        net = self.network
        # Its ten channels leave six idle, which is just how many have a negative slope.
        first = PooledPReLU(net.conv1, net.prelu1, net.pool1, used=net.conv1.out_channels)
        heads = nn.Conv2d(net.conv3.out_channels, 5, 1)
        for name, both in heads.named_parameters():
            classes, offsets = (getattr(head, name) for head in (net.conv4_1, net.conv4_2))
            both.data = torch.cat([classes[1:] - classes[:1], offsets])
        rest = net.conv2, ConvPReLU(net.prelu2), net.conv3, ConvPReLU(net.prelu3)
        self.network = nn.Sequential(net.conv1, first, *rest, heads)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        logits, offsets = self.network(planes(images)).split([1, 4], dim=1)
        # Keeping local peaks does the work of the first non-maximum suppression.
        peaks = logits.sigmoid() * (logits >= functional.max_pool2d(logits, 3, 1, 1))
        return peaks[:, 0], offsets


def main() -> None:
    for network, side in ((PNet(), 12), (RNet(), 24), (ONet(), 48)):
        free = {0: "batch", 1: "height", 2: "width"} if side == 12 else {0: "batch"}
        torch.onnx.export(
            (ScanningStage if side == 12 else Stage)(network).eval(),
            (torch.zeros(1, side, side, 3 if side == 48 else 4, dtype=torch.uint8),),
            NETWORKS / f"{type(network).__name__.lower()}.onnx",
            input_names=["images"],
            dynamic_axes={"images": free},
            opset_version=17,
            dynamo=False,
        )


if __name__ == "__main__":
    main()
