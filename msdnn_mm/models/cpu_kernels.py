"""Steering bf16 training on a CPU round PyTorch's slow kernels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode


class _GroupedConv(torch.autograd.Function):
    """A bf16 convolution whose backward pass runs in fp32.

    oneDNN has no fast bf16 backward pass for depthwise convolutions, and its fallback costs
    more than bf16 saves in the whole of a MobileNet.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, *layout: Any
    ) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.layout = layout
        return torch.conv2d(inputs, weight, bias, *layout)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        stride, padding, dilation, groups = ctx.layout
        gradients = torch.ops.aten.convolution_backward(
            *(gradient.float(), inputs.float(), weight.float(), [len(weight)]),
            *(stride, padding, dilation, False, (0, 0), groups, ctx.needs_input_grad[:3]),
        )
        return *gradients, None, None, None, None


class _GroupedConvMode(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        # Modules pass all seven arguments by position, with the padding as a pair.
        if func is torch.conv2d and len(args) == 7 and args[6] > 1 and isinstance(args[4], tuple):
            return _GroupedConv.apply(*args)
        return func(*args, **(kwargs or {}))


@contextmanager
def fast_bf16_kernels() -> Iterator[None]:
    """Use inside a bf16 autocast on a CPU. Flash attention's backward pass is slow there too."""
    with _GroupedConvMode(), sdpa_kernel(SDPBackend.MATH):
        yield
