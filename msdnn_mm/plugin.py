"""Importing this module puts every component in the MMEngine registries."""

from msdnn_mm.compat import import_mmpretrain

import_mmpretrain()

import msdnn_mm.datasets.sampler  # noqa: E402
import msdnn_mm.datasets.sets  # noqa: E402
import msdnn_mm.engine.distillation  # noqa: E402
import msdnn_mm.engine.runner  # noqa: E402
import msdnn_mm.engine.schedules  # noqa: E402
import msdnn_mm.engine.visualization  # noqa: E402
import msdnn_mm.evaluation.mm_metrics  # noqa: E402
import msdnn_mm.models  # noqa: E402, F401
