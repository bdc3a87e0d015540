"""The MM datasets, which serve a source's crops from the cache."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any, ClassVar

import torch
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log
from mmengine.registry import DATASETS

from msdnn_mm.datasets.kinds import SOURCES
from msdnn_mm.datasets.plan import DEFAULT_SIZE, DONE_BY_THE_CACHE, DataPlan, Part, Selection
from msdnn_mm.datasets.ranges import RANGE
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.source import Source

_SAMPLE_KEYS = ("gt_age", "source", "sample_idx", "img_path")


class AgeDataset(BaseDataset):
    """Faces with ages. A subclass says where they are listed, in :meth:`list_split`.

    Without a pipeline, an item is a uint8 crop that ``AgeDataPreprocessor`` augments in its
    batch. With one, the transforms get the crop as ``img``, in BGR as MM has it.

    Args:
        split: ``train``, ``val`` or ``test``.
        data_root: The set's folder. By default, ``folder`` in ``$MSDNN_DATA``.
        size: The crop's side in pixels.
        cache: Whether to serve cached crops. Without them, the pipeline reads ``img_path``.
        parts: What to serve, from the run's ``DataPlan``. On its own, it makes a plan itself.
        **settings: Those of its :class:`~msdnn_mm.datasets.source.Source`, and MM's.

    Example:
        >>> AgeCSV("train", "my_photos", size=128)[0]["faces"].shape
        torch.Size([128, 128, 3])
    """

    SOURCE: ClassVar[type[Source]] = Source

    def __init__(
        self,
        split: str | None = None,
        data_root: str | None = None,
        *,
        size: int = DEFAULT_SIZE,
        cache: bool = True,
        parts: Sequence[Part] = (),
        lazy_init: bool = False,
        **settings: Any,
    ) -> None:
        own = {f.name: settings.pop(f.name) for f in fields(self.SOURCE) if f.name in settings}
        own |= {"data_root": data_root, "lister": self.list_split}
        self.selection = Selection.of(type(self).__name__, self.SOURCE, split, size, cache, **own)
        self.source = self.selection.source
        self.root, self.parts = self.source.root, list(parts)
        super().__init__(data_root=str(self.root), lazy_init=True, **settings)
        if cache:  # Reading the photo again would silently undo the alignment.
            steps = self.pipeline.transforms
            steps[:] = [step for step in steps if type(step).__name__ not in DONE_BY_THE_CACHE]
        if not lazy_init:
            self.full_init()

    @property
    def metainfo(self) -> dict[str, Any]:
        framing = self.parts[0].framing if self.parts else None
        return super().metainfo | ({"framing": asdict(framing)} if framing else {})

    def list_split(self, split: str) -> Listing:
        """The images of one split."""
        return self.source.list_split(split)

    def load_data_list(self) -> list[dict[str, Any]]:
        if not self.parts:
            self.parts = DataPlan.listed({"own": [self.selection]}).cropped().all_parts()
        entries = []
        for number, part in enumerate(self.parts):
            print_log(part.summary(), "current")
            weight = part.source.weight_of(part.set_name)
            shared = {"source": part.name, "sampling_weight": weight, "part": number}
            entries += [
                {**record.labels, **shared, "img_path": record.file, "gt_age": record.age}
                | {"place": place}
                for place, record in enumerate(part.records)
            ]
        return entries

    def records(self) -> list[Record]:
        """The records that are served, in order."""
        entries = map(self.get_data_info, range(len(self)))
        return [self.parts[entry["part"]].records[entry["place"]] for entry in entries]

    def get_cat_ids(self, idx: int) -> list[int]:
        """The age in whole years, by which ``ClassBalancedDataset`` balances."""
        return [int(self.get_data_info(idx)["gt_age"])]

    def prepare_data(self, idx: int) -> Any:
        entry = self.get_data_info(idx)
        sample = {key: entry[key] for key in _SAMPLE_KEYS} | {RANGE: entry.get(RANGE, "")}
        part = self.parts[entry["part"]]
        if part.views:
            view = random.choice([each for each in part.views if each.rows[entry["place"]] >= 0])
            features = torch.from_numpy(view.cache.read(int(view.rows[entry["place"]])))
            return {"features": features, "data_samples": sample}
        if crops := part.crops:
            face = crops.cache.read(int(crops.rows[entry["place"]]))
            if not self.pipeline.transforms:
                return {"faces": torch.from_numpy(face), "data_samples": sample}
            shape = face.shape[:2]
            entry.update(img=face[..., ::-1].copy(), img_shape=shape, ori_shape=shape)
        result = self.pipeline(entry)
        if result is None:
            return None
        if "inputs" not in result:  # The pipeline does not pack, so its images stay on our path.
            face = result["img"][..., ::-1].copy()
            return {"faces": torch.from_numpy(face), "data_samples": sample}
        # MM's gt_label would cut off the fraction, so the age has a field of its own.
        result["data_samples"].gt_age = sample.pop("gt_age")
        result["data_samples"].set_metainfo(sample)
        return result


def served_files(dataset: Any) -> dict[str | None, set[str]]:
    """The files in a dataset by source, through any of MM's wrappers. Another kind's have none."""
    files = defaultdict(set)
    for entry in map(dataset.get_data_info, range(len(dataset))):
        files[entry.get("source") if "place" in entry else None].add(entry.get("img_path"))
    return dict(files)


@DATASETS.register_module()
class AgeCSV(AgeDataset):
    """A user's own ``path,age`` tables."""

    SOURCE = SOURCES["AgeCSV"]


@DATASETS.register_module()
class UTKFace(AgeDataset):
    """UTKFace's aligned crops."""

    SOURCE = SOURCES["UTKFace"]


@DATASETS.register_module()
class FGNET(AgeDataset):
    """All of FG-NET, for testing."""

    SOURCE = SOURCES["FGNET"]


@DATASETS.register_module()
class MORPH2(AgeDataset):
    """MORPH Album 2."""

    SOURCE = SOURCES["MORPH2"]


@DATASETS.register_module()
class CACD(AgeDataset):
    """The Cross-Age Celebrity Dataset."""

    SOURCE = SOURCES["CACD"]


@DATASETS.register_module()
class AFAD(AgeDataset):
    """The Asian Face Age Dataset."""

    SOURCE = SOURCES["AFAD"]


@DATASETS.register_module()
class AgeDB(AgeDataset):
    """AgeDB."""

    SOURCE = SOURCES["AgeDB"]


@DATASETS.register_module()
class AllAgeFaces(AgeDataset):
    """All-Age-Faces."""

    SOURCE = SOURCES["AllAgeFaces"]


@DATASETS.register_module()
class IMDBWIKI(AgeDataset):
    """IMDB-WIKI, from its MATLAB files."""

    SOURCE = SOURCES["IMDBWIKI"]


@DATASETS.register_module()
class APPAReal(AgeDataset):
    """APPA-REAL, with the ``label`` that you choose."""

    SOURCE = SOURCES["APPAReal"]


@DATASETS.register_module()
class FairFace(AgeDataset):
    """FairFace, whose labels are nine ranges."""

    SOURCE = SOURCES["FairFace"]


@DATASETS.register_module()
class Adience(AgeDataset):
    """Adience, whose labels are eight ranges."""

    SOURCE = SOURCES["Adience"]


@DATASETS.register_module()
class BenchmarkList(AgeDataset):
    """A list file of Paplhám and Franc's benchmark."""

    SOURCE = SOURCES["BenchmarkList"]
