"""What every age dataset shares: checking, cropping once, and serving from the cache."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from msdnn_mm.datasets.crops import fill_crops, template_of_crops
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.faces.framing import DEFAULT_MARGIN, Framing, Template, as_template, standard_template
from msdnn_mm.locations import data_home
from msdnn_mm.utils.errors import InputError

SPLITS = ("train", "val", "test")
_SHOWN = 10

Result = TypeVar("Result")


class AgeDataset(BaseDataset):
    """Faces with ages. A subclass says where they are listed, in :meth:`list_split`.

    Without a pipeline, an item is a uint8 crop that ``AgeDataPreprocessor`` augments in its
    batch. With one, the transforms get the crop as ``img``, in BGR as MM has it.

    Args:
        split: ``train``, ``val`` or ``test``.
        data_root: The set's folder. By default, ``folder`` in ``$MSDNN_DATA``.
        folder: That folder's name, if it is not the set's usual one.
        ann_file: A ``path,age`` list to use whole, in place of the split's own.
        lists: The folder of the split lists, if they are not in their usual place.
        size: The crop's side in pixels.
        cropped: Whether the images are face crops already, which skips detection.
        margin: Room round the face, as a share of its width. By default, a set of ready crops
            keeps its own framing, and raw photos get 0.2.
        template: Five landmark positions in the unit square, in place of ``margin``.
        age_range: Keep only ages from the first to the second, inclusive.
        split_seed: The seed of a split that has to be made.
        cache: Whether to serve cached crops. Without them, the pipeline reads ``img_path``.
    """

    FOLDER: ClassVar[str] = ""
    CROPPED: ClassVar[bool] = False
    MARGIN: ClassVar[float | None] = None
    HOW_TO_GET: ClassVar[str] = ""

    def __init__(
        self,
        split: str = "train",
        data_root: str | None = None,
        folder: str | None = None,
        ann_file: str = "",
        lists: str | None = None,
        size: int = 224,
        cropped: bool | None = None,
        margin: float | None = None,
        template: Template | None = None,
        age_range: tuple[float, float] | None = None,
        split_seed: int = 0,
        cache: bool = True,
        lazy_init: bool = False,
        **kwargs: Any,
    ) -> None:
        if split not in SPLITS:
            raise InputError(f"The split is one of {', '.join(SPLITS)}, not {split!r}.")
        self.root = (
            Path(data_root).expanduser() if data_root else data_home() / (folder or self.FOLDER)
        )
        self.lists = Path(lists).expanduser() if lists else None
        self.split, self.size, self.margin, self.template = split, size, margin, template
        self.cropped = self.CROPPED if cropped is None else cropped
        self.age_range, self.split_seed, self.use_cache = age_range, split_seed, cache
        self.faceless: list[str] = []
        self.settings: dict[str, Any] = {}
        self.shared_work: dict[tuple, Any] = {}
        super().__init__(str(ann_file), data_root=str(self.root), lazy_init=True, **kwargs)
        if cache:  # Reading the photo again would silently undo the alignment.
            steps = self.pipeline.transforms
            steps[:] = [step for step in steps if type(step).__name__ != "LoadImageFromFile"]
        if not lazy_init:
            self.full_init()

    @property
    def name(self) -> str:
        """The set's name in logs and on the leaderboard."""
        name = self.FOLDER or self.root.resolve().name
        return f"{name} {Path(self.ann_file).stem}" if self.ann_file else name

    def list_split(self, split: str) -> Listing:
        """The images of one split."""
        raise NotImplementedError

    def listing(self, split: str | None = None) -> Listing:
        """This dataset's own records, or those of another split of the same set."""
        if self.ann_file and split in (None, self.split):
            listing = read_located(Path(self.ann_file))
        elif self.root.is_dir():
            listing = self.list_split(split or self.split)
        else:
            raise self.missing_data()
        if self.age_range:
            low, high = self.age_range
            listing = replace(listing, records=[r for r in listing.records if low <= r.age <= high])
        return listing

    def once(self, what: str | None, work: Callable[[], Result]) -> Result:
        """Work on the whole set, done once for all splits that have the same ``shared_work``."""
        key = (type(self), self.root, self.lists, self.split_seed, what)
        if key not in self.shared_work:
            self.shared_work[key] = work()
        return self.shared_work[key]

    def missing_data(self) -> InputError:
        """The error for a folder that does not hold this set."""
        return InputError(
            f"There is no {type(self).__name__} data in {self.root.resolve()}. {self.HOW_TO_GET} "
            "Set MSDNN_DATA, or data.data_root in the config, if it is elsewhere."
        )

    def load_data_list(self) -> list[dict[str, Any]]:
        listing = self.listing()
        rows, flags = np.zeros((2, len(listing.records)), dtype=np.int64)
        if self.use_cache and listing.records:
            framing = Framing(self.size, self._choose_template(listing))
            self._metainfo["framing"] = asdict(framing)
            self._cache, lookup = fill_crops(listing.records, self.root, framing, self.cropped)
            listing = replace(listing, problems=listing.problems + lookup.problems)
            rows, flags = lookup.rows, lookup.flags
        records, self.shared_work = listing.checked(), {}
        self.faceless = [records[index].path for index in np.flatnonzero(flags)]
        self.protocol, self.absent, self.seeded = listing.protocol, listing.absent, listing.seeded
        self._log(len(records))
        return [
            record.labels
            | {"img_path": record.file, "gt_age": record.age, "row": row}
            | {"record": tuple(record)}
            for record, row in zip(records, rows.tolist(), strict=True)
        ]

    def records(self) -> list[Record]:
        """The records that are served, in order."""
        return [Record(*self.get_data_info(index)["record"]) for index in range(len(self))]

    def prepare_data(self, idx: int) -> Any:
        info = self.get_data_info(idx)
        sample = {key: info[key] for key in ("gt_age", "sample_idx", "img_path")}
        if self.use_cache:
            face = self._cache.read(info["row"])
            if not self.pipeline.transforms:
                return {"faces": torch.from_numpy(face), "data_samples": sample}
            info.update(img=face[..., ::-1].copy(), img_shape=face.shape[:2])
            info["ori_shape"] = face.shape[:2]
        result = self.pipeline(info)
        if result is None:
            return None
        if "inputs" not in result:  # The pipeline does not pack, so its images stay on our path.
            face = result["img"][..., ::-1].copy()
            return {"faces": torch.from_numpy(face), "data_samples": sample}
        # MM's gt_label would cut off the fraction, so the age has a field of its own.
        result["data_samples"].gt_age = sample["gt_age"]
        return result

    def _choose_template(self, listing: Listing) -> Template:
        if self.template:
            return as_template(np.array(self.template))
        margin = self.MARGIN if self.margin is None else self.margin
        if margin is not None:
            return standard_template(margin)
        # All splits must be framed alike, so the training images decide.
        has_other_train = self.split != "train" and not self.ann_file
        records = (self.listing("train") if has_other_train else listing).records
        return template_of_crops(records, self.cropped) or standard_template(DEFAULT_MARGIN)

    def _log(self, count: int) -> None:
        lines = [f"{self.name} {self.split}: {count} images from {self.protocol}."]
        if self.absent:
            lines.append(f"{self.absent} listed images are absent from this copy.")
        if self.faceless:
            shown = ", ".join(self.faceless[:_SHOWN]) + ", ..." * (len(self.faceless) > _SHOWN)
            lines.append(
                f"No face was found in {len(self.faceless)}, kept as centre crops: {shown}"
            )
        if self.use_cache:
            gigabytes = count * 3 * self.size**2 / 1e9
            lines.append(f"Their crops take {gigabytes:.2f} GB in {self._cache.folder}.")
        print_log(" ".join(lines), "current")
