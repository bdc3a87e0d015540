"""Teaching a small model from a trained one."""

from functools import partial
from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from torch import Tensor
from torch.nn import functional

from msdnn_mm.compat.runner import unwrapped
from msdnn_mm.models.batch import AgeBatch
from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.mm_loaders import open_source
from msdnn_mm.weights.rebuild import load_model


@HOOKS.register_module()
class DistillationHook(Hook):
    """Adds a loss towards a teacher's age for each augmented image. Any two heads can pair up.

    The teacher is no part of the student, so it is neither saved nor exported.

    Args:
        teacher: A checkpoint, work folder or exported model, trained on crops framed like these.
        share: The teacher's share of the loss; the labels have the rest.
    """

    def __init__(self, teacher: str, share: float = 0.5) -> None:
        self.teacher, self.share = teacher, share

    def before_train(self, runner: Any) -> None:
        student = unwrapped(runner.model)
        teacher, described = load_model(open_source(self.teacher))
        framing = described.framing
        if framing is None or not framing.is_like(runner.description.framing.template):
            raise InputError(
                f"{self.teacher} frames faces differently from this run. Set data.template to "
                f"its template, {framing and framing.template}."
            )
        ours, theirs = (
            student.data_preprocessor,
            teacher.to(student.head.fc.weight.device).data_preprocessor,
        )

        @torch.no_grad()
        def teach(inputs: Tensor) -> Tensor:
            images = (inputs - ours.offset) / ours.gain * theirs.gain + theirs.offset
            images = functional.interpolate(images, framing.size, mode="bicubic")
            with torch.autocast(inputs.device.type, torch.bfloat16, student.train_in_bf16):
                return teacher.head.read(teacher(images))[0]

        def losses(inputs: Tensor, outputs: Tensor, batch: AgeBatch) -> dict[str, Tensor]:
            loss = partial(student.head.age_loss, outputs)
            return {
                "label_loss": (1 - self.share) * loss(batch.true_ages()),
                "teacher_loss": self.share * loss(teach(inputs)),
            }

        student.teacher = losses
