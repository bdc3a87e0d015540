"""Running one ONNX network from any number of threads."""

import threading
from pathlib import Path

import numpy as np
import onnxruntime

from msdnn_mm.utils.parallel import in_worker, usable_cores

onnxruntime.disable_telemetry_events()


class Network:
    """A network that uses every core for a lone photo, and one core inside a worker.

    Args:
        model: An ONNX file, or its bytes.
        provider: The ONNX Runtime execution provider.
    """

    def __init__(self, model: Path | bytes, provider: str = "CPUExecutionProvider") -> None:
        self._model = model
        self._provider = provider
        self._sessions: dict[int, onnxruntime.InferenceSession] = {}
        self._lock = threading.Lock()

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        """Run on uint8 images of shape (N, H, W, channels)."""
        return self.session().run(None, {"images": images})

    def session(self) -> onnxruntime.InferenceSession:
        """The session for the calling thread, started on first use."""
        threads = 1 if in_worker() else min(usable_cores(), 4)
        with self._lock:
            if threads not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = threads
                options.log_severity_level = 4
                # Each photo has its own size, so a plan kept for each would only grow.
                options.enable_mem_pattern = False
                # An idle network's threads would otherwise spin on the next one's cores.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                self._sessions[threads] = onnxruntime.InferenceSession(
                    self._model, options, providers=[self._provider]
                )
            return self._sessions[threads]
