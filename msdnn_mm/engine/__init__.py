"""The runner, its hooks, and grids of runs."""

from msdnn_mm.compat.imports import import_mmpretrain

import_mmpretrain()
