"""Age estimation from a face: MSDNN as an MMPretrain plugin."""

import lazy_loader

from msdnn_mm.compat.registration import register_on_demand
from msdnn_mm.utils.telemetry import disable_telemetry

# Python runs this file before any other of ours, so this covers every entry point.
disable_telemetry()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_on_demand()
