"""What ``--show`` and ``--show-dir`` draw."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from PIL import Image

from msdnn_mm.faces.drawing import draw_label, encode_picture
from msdnn_mm.models.batch import crops_in
from msdnn_mm.utils.files import write_file
from msdnn_mm.utils.text import file_name

# Room for the caption, and for a face under it.
_SMALLEST_SIDE = 128


@HOOKS.register_module()
class AgeVisualizationHook(Hook):
    """Shows test crops as the model sees them, with the estimate and the label.

    The stock test script sets every argument from its flags.
    """

    def __init__(
        self,
        enable: bool = False,
        interval: int = 1,
        show: bool = False,
        wait_time: float = 0,
        out_dir: str | None = None,
    ) -> None:
        self.enable, self.interval, self.out_dir = enable, interval, out_dir
        self.show, self.wait_time = show, wait_time

    def after_test_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if not self.enable:
            return
        for face, sample in zip(crops_in(data_batch), outputs, strict=True):
            if sample.sample_idx % self.interval:
                continue
            picture = Image.fromarray(face.byte().contiguous().numpy())
            if picture.width < _SMALLEST_SIDE:
                picture = picture.resize((_SMALLEST_SIDE,) * 2, Image.Resampling.NEAREST)
            draw_label(picture, (0, 0), f"{sample.pred_age:.1f} (true {sample.gt_age:g})")
            name = f"{sample.sample_idx}_{Path(sample.img_path).name}"
            if len(getattr(runner, "test_parts", ())) > 1:
                name = f"{file_name(sample.source)}_{name}"
            if self.out_dir:
                write_file(Path(self.out_dir, f"{name}.png"), encode_picture(picture, "PNG"))
            if self.show:
                runner.visualizer.show(np.asarray(picture), name, self.wait_time)
