"""Importing this module puts every component in the MMEngine registries, and makes loading safe."""

from msdnn_mm.compat.imports import import_mmpretrain

import_mmpretrain()

import msdnn_mm.datasets.dataset  # noqa: E402
import msdnn_mm.datasets.sampler  # noqa: E402
import msdnn_mm.datasets.transforms  # noqa: E402
import msdnn_mm.engine.checkpoints  # noqa: E402
import msdnn_mm.engine.distillation  # noqa: E402
import msdnn_mm.engine.hooks  # noqa: E402
import msdnn_mm.engine.optimisers  # noqa: E402
import msdnn_mm.engine.recording  # noqa: E402
import msdnn_mm.engine.runner  # noqa: E402
import msdnn_mm.engine.saved_teacher  # noqa: E402
import msdnn_mm.engine.schedules  # noqa: E402
import msdnn_mm.engine.visualization  # noqa: E402
import msdnn_mm.evaluation.mm_metrics  # noqa: E402
import msdnn_mm.models  # noqa: E402, F401
from msdnn_mm.weights.mm_loaders import replace_loaders  # noqa: E402

replace_loaders()
