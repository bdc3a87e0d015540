"""Running one ONNX network from any number of threads."""

import os
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.forking import abandon_in_child, delaying_forks
from msdnn_mm.utils.hub import HUB_FILES
from msdnn_mm.utils.parallel import in_worker, usable_cores

# All that can be done if the program imported ONNX Runtime before us; see utils/telemetry.py.
onnxruntime.disable_telemetry_events()


class Network:
    """A network that uses every core for a lone photo, and one core inside a worker.

    It survives a fork and pickling: each process starts sessions of its own.

    Args:
        model: An ONNX file, or its bytes. Those may leave a backbone's weights in a hub's file.
        provider: The ONNX Runtime execution provider.
    """

    def __init__(self, model: Path | bytes, provider: str = "CPUExecutionProvider") -> None:
        self._model = model
        self._provider = provider
        self._sessions: dict[tuple[int, bool], onnxruntime.InferenceSession] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        # Where it is unpickled, the file may be somewhere else.
        model = self._model.read_bytes() if isinstance(self._model, Path) else self._model
        return Network, (model, self._provider)

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        """Run on uint8 images of shape (N, H, W, channels)."""
        return self.session().run(None, {"images": images})

    def session(self) -> onnxruntime.InferenceSession:
        """The session for the calling thread, started on first use."""
        key = (os.getpid(), in_worker())
        if key not in self._sessions:
            with delaying_forks(), self._lock:
                if key not in self._sessions:
                    threads = 1 if in_worker() else min(usable_cores(), 4)
                    self._sessions[key] = self._start_session(threads)
        return self._sessions[key]

    def _start_session(self, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # Each photo has its own size, so a plan kept for each would only grow.
        options.enable_mem_pattern = False
        # An idle network's threads would otherwise spin on the next one's cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        mapped = self._hub_files()
        if mapped:
            sizes = [len(content) for content in mapped.values()]
            options.add_external_initializers_from_files_in_memory(
                list(mapped), list(mapped.values()), sizes
            )
        session = onnxruntime.InferenceSession(self._model, options, providers=[self._provider])
        # ONNX Runtime turns to the CPU without a word when a provider fails, now or in a run.
        session.disable_fallback()
        if self._provider not in session.get_providers():
            raise InputError(
                f"ONNX Runtime could not start its {self._provider}. Install the CUDA and cuDNN "
                "that your onnxruntime-gpu needs, or use the device 'cpu'."
            )
        # This runs when the network is dropped, or else at exit.
        weakref.finalize(self, abandon_in_child, os.getpid(), session)
        return session

    def _hub_files(self) -> dict[str, np.ndarray]:
        """The contents of each that the model names."""
        model = self._model if isinstance(self._model, bytes) else b""
        named = [file for file in HUB_FILES.values() if file.alias.encode() in model]
        return {file.alias: np.memmap(file.path(), mode="r") for file in named}
