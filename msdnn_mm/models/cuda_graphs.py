"""Replaying a function's kernels as CUDA graphs, since a GPU runs them faster than Python sends.

``torch.cuda.make_graphed_callables`` does not fit: it fails beside a loader's pinning thread or
inside DDP, counts its warm-up in batch norm's statistics, and spoils accumulated gradients.
"""

import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmengine.logging import print_log
from torch import Tensor, nn
from torch.func import functional_call

Function = Callable[..., Sequence[Tensor]]
# A graph keeps its memory to itself, and a step this large keeps the GPU busy without one.
_LARGEST_SHARE_OF_MEMORY = 0.3


class Replayed:
    """A function of tensors, recorded at its first call and replayed for inputs of that shape.

    A replay runs no Python. So a function that draws numbers on the host, counts its calls or
    reads a value back from the GPU is run as it is, and the log says why.

    Args:
        function: From tensors that need no gradient to a sequence of tensors.
        module: What holds the weights and buffers that it uses. They may change in place.
    """

    def __init__(self, function: Function, module: nn.Module) -> None:
        self._call = _Call(function, module)
        self._first_inputs: list[Any] | None = None
        self.recording: _Recording | None = None

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        kinds = [torch.is_grad_enabled(), *((tensor.shape, tensor.dtype) for tensor in inputs)]
        if self._first_inputs is None:
            self._first_inputs = kinds
            self._record(inputs)
        if self.recording is None or kinds != self._first_inputs:
            return self._call.function(*inputs)
        for recorded, given in zip(self.recording.inputs, inputs, strict=True):
            recorded.copy_(given)
        return _Replay.apply(self.recording, *self.recording.weights.values())

    def _record(self, inputs: Sequence[Tensor]) -> None:
        name = type(self._call.module).__name__
        try:
            self.recording = _Recording(self._call, inputs)
        except RuntimeError as error:  # One that is not about graphs comes again in the plain run.
            reason = str(error).partition("\n")[0]
            print_log(f"{name} runs without CUDA graphs: {reason}", "current")
        else:
            if self.recording.weights:
                print_log(f"{name} replays CUDA graphs.", "current")


class _Call(nn.Module):
    """The function as a module's ``forward``, which is all that ``functional_call`` can call."""

    def __init__(self, function: Function, module: nn.Module) -> None:
        super().__init__()
        self.function, self.module = function, module

    def forward(self, *inputs: Tensor) -> Sequence[Tensor]:
        return self.function(*inputs)


class _Recording:
    """A forward and a backward graph, and the tensors that they read and write."""

    def __init__(self, call: _Call, inputs: Sequence[Tensor]) -> None:
        self.inputs = tuple(tensor.clone() for tensor in inputs)
        trained = call.named_parameters() if torch.is_grad_enabled() else ()
        self.weights = {name: weight for name, weight in trained if weight.requires_grad}
        # The same memory, but free of the hooks and the stream that DDP ties to each weight.
        self._aliases: dict[str, Tensor] = {n: nn.Parameter(w) for n, w in self.weights.items()}
        self._call = call
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with _leaving_no_trace(call), _side_stream() as stream:
            self._rehearse()  # Libraries choose their kernels and take their memory.
            with _refusing_host_work(call):
                self._rehearse()
            settings: dict[str, Any] = {"stream": stream, "capture_error_mode": "thread_local"}
            with torch.cuda.graph(self.forward, **settings):
                outputs = self._run_forward()
            self.output_gradients = [torch.zeros_like(output) for output in outputs]
            if self.weights:
                with torch.cuda.graph(self.backward, self.forward.pool(), **settings):
                    self.gradients = self._run_backward(outputs, self.output_gradients)
        self.outputs = [output.detach() for output in outputs]

    def _rehearse(self) -> None:
        outputs = self._run_forward()
        total = torch.cuda.get_device_properties(None).total_memory
        if torch.cuda.memory_allocated() > _LARGEST_SHARE_OF_MEMORY * total:
            raise RuntimeError("its step is too large to gain from them.")
        if self.weights:
            self._run_backward(outputs, [torch.zeros_like(output) for output in outputs])

    def _run_forward(self) -> Sequence[Tensor]:
        # A cast that came from autocast's cache would be left out of the graph.
        is_on = torch.is_autocast_enabled("cuda")
        with torch.autocast("cuda", enabled=is_on, cache_enabled=False):
            return functional_call(self._call, self._aliases, self.inputs)

    def _run_backward(
        self, outputs: Sequence[Tensor], gradients: Sequence[Tensor]
    ) -> Sequence[Tensor | None]:
        weights = list(self._aliases.values())
        with torch.autocast("cuda", enabled=False):
            return torch.autograd.grad(outputs, weights, gradients, allow_unused=True)


class _Replay(torch.autograd.Function):
    """A recording as one step of autograd, so that optimisers, scalers and DDP work as ever."""

    @staticmethod
    def forward(ctx: Any, recording: _Recording, *weights: Tensor) -> tuple[Tensor, ...]:
        ctx.recording = recording
        recording.forward.replay()
        return tuple(output.clone() for output in recording.outputs)

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        recording = ctx.recording
        for weight, gradient in zip(recording.weights.values(), recording.gradients, strict=True):
            # A gradient that is being accumulated must not be the memory that a replay rewrites.
            if weight.grad is not None and gradient is not None and weight.grad.is_set_to(gradient):
                weight.grad = weight.grad.clone()
        for recorded, given in zip(recording.output_gradients, output_gradients, strict=True):
            recorded.copy_(given)
        recording.backward.replay()
        return None, *(None if each is None else each.detach() for each in recording.gradients)


@contextmanager
def _side_stream() -> Iterator[torch.cuda.Stream]:
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    try:
        with torch.cuda.stream(stream):
            yield stream
    finally:
        torch.cuda.synchronize()


@contextmanager
def _leaving_no_trace(module: nn.Module) -> Iterator[None]:
    """Rehearsals must not count, or a resumed run would differ from an unbroken one."""
    saved = [(buffer, buffer.clone()) for buffer in module.buffers()]
    try:
        with torch.random.fork_rng([torch.cuda.current_device()]):
            yield
    finally:
        for buffer, values in saved:
            buffer.data.copy_(values)


@contextmanager
def _refusing_host_work(module: nn.Module) -> Iterator[None]:
    before, mode = _host_state(module), torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(mode)
    if _host_state(module) != before:
        raise RuntimeError("it draws or counts on the host, which a replay would skip.")


def _host_state(module: nn.Module) -> list[Any]:
    values = (value for part in module.modules() for value in vars(part).values())
    return [
        random.getstate(),
        repr(np.random.get_state()),
        torch.get_rng_state().tolist(),
        [value for value in values if isinstance(value, int | float)],
        [buffer.data_ptr() for buffer in module.buffers()],
    ]
