"""Teaching a small model from a large one's distributions, which are worked out once."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from torch import Tensor
from torch.nn import functional

from msdnn_mm.compat.distributed import waiting_for_every_rank
from msdnn_mm.compat.runner import unwrapped
from msdnn_mm.datasets.cache import ImageCache, Row
from msdnn_mm.datasets.plan import Part
from msdnn_mm.datasets.records import Record
from msdnn_mm.engine.features import FeatureSaver
from msdnn_mm.engine.precision import runs_in_bf16
from msdnn_mm.faces.framing import Framing
from msdnn_mm.models import AgeDistributionHead
from msdnn_mm.models.batch import AgeBatch
from msdnn_mm.utils.errors import InputError
from msdnn_mm.weights.mm_loaders import open_source
from msdnn_mm.weights.rebuild import load_model, weights_digest

# A wrong label is taken to be any of about this many ages.
_WRONG_LABELS_SPAN = 60


@HOOKS.register_module()
class SavedTeacherHook(Hook):
    """Adds a loss towards the teacher's whole distribution for each face.

    The teacher sees each face once, unaugmented and in its own framing, while the student sees it
    spoiled anew in every epoch. Both need the same kind of distribution head.

    Args:
        teacher: A checkpoint, work folder or exported model.
        share: The teacher's share of the loss; the labels have the rest.
        wrong_labels: By source, the share of labels that may be plain wrong. The less the teacher
            believes such a label, the more of its weight goes to the teacher.
        faces_seen: By source, the share of faces that a slow teacher sees; by default, all. The
            rest learn from their labels, and the student does the doubting of those itself.
    """

    def __init__(
        self,
        teacher: str,
        share: float = 0.7,
        wrong_labels: Mapping[str, float] | None = None,
        faces_seen: Mapping[str, float] | None = None,
    ) -> None:
        self.teacher, self.share, self.wrong_labels = teacher, share, dict(wrong_labels or {})
        self.faces_seen = dict(faces_seen or {})

    def before_train(self, runner: Any) -> None:
        student, parts = unwrapped(runner.model), runner.train_parts
        teacher, described = load_model(open_source(self.teacher))
        self._head = head = student.head
        if type(teacher.head) is not type(head) or not isinstance(head, AgeDistributionHead):
            raise InputError(
                f"{self.teacher} and this run need the same kind of distribution head. "
                "DistillationHook pairs any two."
            )
        if not (described.framing and parts):
            raise InputError("SavedTeacherHook needs msdnn_mm's datasets, for both models.")
        for name, share in [*self.wrong_labels.items(), *self.faces_seen.items()]:
            if name not in {part.name for part in parts} or not 0 <= share <= 1:
                raise InputError(
                    "wrong_labels and faces_seen give training sources a share from 0 to 1, "
                    f"not {name}={share}."
                )
        teacher.to(head.years.device)
        saver = FeatureSaver(teacher, (), runs_in_bf16(runner.cfg))
        with waiting_for_every_rank():
            seen = [self._seen(part, described.framing) for part in parts]
            saved = [_saved_outputs(saver, part) for part in seen]
        images = ((part.name, record.file) for part in seen for record in part.records)
        self._rows = {image: row for row, image in enumerate(images)}
        if not self._rows:
            raise InputError("The teacher would see no face. Raise faces_seen.")
        self._outputs = torch.from_numpy(np.concatenate(saved))
        student.teacher = self.losses

    def _seen(self, part: Part, framing: Framing) -> Part:
        share = self.faces_seen.get(part.name, 1)
        files = {record.file for record in part.records if record.is_in_share(share)}
        if part.framing == framing or not files:
            return part.only(files)
        if part.source.cropped:  # Ready crops are placed by a survey of their whole list.
            return part.framed(framing).only(files)
        return part.only(files).framed(framing)

    def losses(self, inputs: Tensor, outputs: Tensor, batch: AgeBatch) -> dict[str, Tensor]:
        """The two losses of the student's outputs for a batch."""
        sources = batch.details["source"]
        images = zip(sources, batch.details["img_path"], strict=True)
        rows = torch.tensor([self._rows.get(image, -1) for image in images])
        wrong = torch.tensor([self.wrong_labels.get(source, 0.0) for source in sources])
        saved, wrong, is_seen = (
            values.to(outputs, non_blocking=outputs.is_cuda)
            for values in (self._outputs[rows], wrong, rows >= 0)
        )
        # Being taught its own belief does nothing to the student.
        odds = outputs.detach().lerp(self._head.in_training(saved, batch), is_seen[:, None])
        taught = odds.softmax(dim=1)
        labels = self._head.labels(batch.true_ages())
        to_teacher = 1 - (1 - is_seen * self.share) * chance_right(labels, taught, wrong)
        return {
            "label_loss": functional.cross_entropy(outputs, (1 - to_teacher[:, None]) * labels),
            "teacher_loss": functional.cross_entropy(outputs, to_teacher[:, None] * taught),
        }


def chance_right(labels: Tensor, taught: Tensor, wrong: Tensor) -> Tensor:
    """By Bayes' rule, from (N, years) labels and beliefs, and the (N,) prior chance of error."""
    right = (1 - wrong) * (labels * taught).sum(dim=1).clamp(min=1e-12)
    return right / (right + wrong / _WRONG_LABELS_SPAN)


def _saved_outputs(saver: FeatureSaver, part: Part) -> np.ndarray:
    """The teacher's (N, years) outputs, from the cache."""
    assert part.crops
    teacher, crops = saver.model, part.crops

    @torch.no_grad()
    def compute(records: list[Record]) -> Iterator[Row]:
        for outputs in saver.outputs(part, records):
            yield from ((row, b"") for row in outputs.cpu().numpy())

    settings = [part.set_name, weights_digest(teacher)]
    cache = ImageCache("teacher", settings, (teacher.head.fc.out_features,), "float32", 0)
    rows = cache.fill_together(part.records, compute, crops.digests).rows
    return cache.open()[rows]
