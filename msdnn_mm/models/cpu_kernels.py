"""Steering training on a CPU round PyTorch's slow and faulty kernels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.grad import conv2d_weight
from torch.overrides import TorchFunctionMode

_AVX2_LANES = 8


class _DepthwiseConv(torch.autograd.Function):
    """A size-keeping depthwise convolution whose gradients are forward convolutions too.

    oneDNN's forward kernel is fast. Its backward kernels fall back to slow code for strides in
    bf16 and for kernels over 3x3, which costs more than bf16 saves in the whole of a MobileNet.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, stride: int
    ) -> Tensor:
        outputs = torch.conv2d(inputs, weight, bias, stride, weight.shape[2] // 2, 1, len(weight))
        ctx.save_for_backward(inputs.to(outputs.dtype), weight.to(outputs.dtype))
        ctx.stride = stride
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), stride = ctx.saved_tensors, ctx.stride
        channels, reach = len(weight), weight.shape[2] // 2
        spread = gradient = gradient.contiguous(memory_format=torch.channels_last)
        if stride > 1:
            spread = torch.zeros_like(inputs)
            spread[..., ::stride, ::stride] = gradient
        to_inputs = torch.conv2d(spread, weight.flip(2, 3), None, 1, reach, 1, channels)
        if reach > 1:
            to_weight = _correlate(inputs, gradient, reach, stride)
        else:
            to_weight = conv2d_weight(inputs, weight.shape, gradient, stride, reach, 1, channels)
        to_bias = gradient.sum(dim=(0, 2, 3)) if ctx.needs_input_grad[2] else None
        return to_inputs, to_weight, to_bias, None


def _correlate(inputs: Tensor, gradient: Tensor, reach: int, stride: int) -> Tensor:
    """The weight's gradient: the batch as one tall picture, with the gradient as the kernel."""
    batch, channels, height, width = inputs.shape
    # Blank rows between the images stand for their padding.
    rows = gradient.shape[2] - (-reach // stride)
    tall = inputs.new_zeros(batch * rows * stride + 2 * reach, width + 2 * reach, channels)
    images = tall[reach:-reach].unflatten(0, (batch, -1))
    images[:, :height, reach:-reach] = inputs.permute(0, 2, 3, 1)
    kernel = functional.pad(gradient.permute(0, 2, 3, 1), (0, 0, 0, 0, 0, rows - gradient.shape[2]))
    kernel = kernel.flatten(0, 1).permute(2, 0, 1)[:, None]
    sums = torch.conv2d(tall[None].permute(0, 3, 1, 2), kernel, None, 1, 0, stride, channels)
    return sums[0, :, None, : 2 * reach + 1, : 2 * reach + 1]


class _ConvolutionMode(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if func is torch.conv2d and len(args) == 7:  # As modules call it.
            inputs, weight, bias, stride, padding, dilation, groups = args
            size = weight.shape[2]
            if (
                weight.shape == (groups, 1, size, size)
                and size % 2
                and (padding, dilation) == ((size // 2,) * 2, (1, 1))
                and stride in ((1, 1), (2, 2))
            ):
                return _DepthwiseConv.apply(inputs, weight, bias, stride[0])
            # With AVX2, the backward kernel of a narrow, strided 1x1 writes past its buffer.
            if weight.shape[2:] == (1, 1) and padding == (0, 0) and weight.shape[1] < _AVX2_LANES:
                sparse = inputs[..., :: stride[0], :: stride[1]]
                return func(sparse, weight, bias, 1, 0, 1, groups)
        return func(*args, **(kwargs or {}))


@contextmanager
def fast_cpu_backward() -> Iterator[None]:
    """Use round a forward pass in training. Flash attention's backward pass is slow here too."""
    with _ConvolutionMode(), sdpa_kernel(SDPBackend.MATH):
        yield
