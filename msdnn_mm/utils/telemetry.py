"""Keeping our dependencies from reporting to their makers."""

import os
import sys
import warnings

_ONNX_RUNTIME_SWITCH = "ORT_DISABLE_TELEMETRY"


def disable_telemetry() -> None:
    """Opt this process and its children out. Call it before importing any dependency."""
    was_opted_out = os.environ.get(_ONNX_RUNTIME_SWITCH, "").lower() in ("1", "true")
    # Each library reads its variable once, as it is imported.
    os.environ[_ONNX_RUNTIME_SWITCH] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if hub_settings := sys.modules.get("huggingface_hub.constants"):
        vars(hub_settings)["HF_HUB_DISABLE_TELEMETRY"] = True
    if "onnxruntime" in sys.modules and not was_opted_out:
        warnings.warn(
            "onnxruntime was imported before msdnn_mm, so it may have stored a device identifier "
            "and may report its start to Microsoft. Import msdnn_mm first, or set "
            f"{_ONNX_RUNTIME_SWITCH}=1 before Python starts.",
            stacklevel=3,
        )
