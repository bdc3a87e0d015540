"""All of a run's data: its sources, their records by split, and the one framing."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from msdnn_mm.datasets.crops import Crops, SavedView, fill_crops
from msdnn_mm.datasets.records import Listing, Record, first_by_content
from msdnn_mm.datasets.source import SPLITS, Source, by_source_column
from msdnn_mm.datasets.survey import Survey, template_that_all_fill
from msdnn_mm.faces.framing import Framing, Template, as_template, standard_template
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import first_few

# The settings that find a source's images. None of them can name code.
LOCATING = (
    *("data_root", "name", "ann_file", "lists", "table", "protocol", "cropped", "age_range"),
    *("split_seed", "person_column", "age_column", "folds", "fold", "split_number", "label"),
    "most_training_images",
)
DEFAULT_SIZE = 224
# The steps of a pipeline that cached crops have had.
DONE_BY_THE_CACHE = ("LoadImageFromFile", "AlignFace")

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Selection:
    """What a dataset of some kind asks for: a source's split, as crops or (no size) as files."""

    kind: str
    source: Source
    split: str
    size: int | None

    def __post_init__(self) -> None:
        if self.split not in SPLITS:
            raise InputError(f"The split is one of {', '.join(SPLITS)}, not {self.split!r}.")

    @classmethod
    def of(
        cls,
        kind: str,
        source_class: type[Source],
        split: str | None = None,
        size: int = DEFAULT_SIZE,
        cache: bool = True,
        **settings: Any,
    ) -> "Selection":
        """From a dataset's settings. One of the source's that is None keeps its default."""
        source = source_class(**{k: value for k, value in settings.items() if value is not None})
        return cls(kind, source, split or source_class.SPLITS[0], size if cache else None)

    def settings(self) -> dict[str, Any]:
        """A dataset config that finds these images again."""
        source = self.source
        given = {name: value for name in LOCATING if (value := getattr(source, name, None))}
        given |= {"data_root": source.root.resolve(), "cropped": source.cropped}
        if source.list_folder:
            given["lists"] = source.list_folder.resolve()
        return json.loads(json.dumps(given | {"type": self.kind, "split": self.split}, default=str))

    def parts(self) -> list["Part"]:
        """One part, or one for each value of a ``source`` column. Nothing is cropped."""
        listing = self.source.listing(self.split)
        records, most = listing.checked(), self.source.most_training_images
        if most is not None and self.split == "train":
            if not (isinstance(most, int) and most > 0):
                raise InputError(f"most_training_images is a count of 1 or more, not {most!r}.")
            records = first_by_content(records, most)
        sets = by_source_column(records, self.source.set_name)
        return [Part(self, name, records, listing) for name, records in sets.items()]


@dataclass(frozen=True, eq=False)
class Part:
    """One set's images in one split.

    Attributes:
        selection: What it was made for.
        set_name: Its set.
        records: Its images.
        listing: The list that they are from, which other sets may share.
        framing: How they are cropped, if they are.
        crops: Where those crops are.
        views: Saved features of the crops, to serve in their place. The first is unaugmented.
    """

    selection: Selection
    set_name: str
    records: list[Record]
    listing: Listing
    framing: Framing | None = None
    crops: Crops | None = None
    views: Sequence[SavedView] = ()

    def __deepcopy__(self, memo: Any) -> "Part":
        return self  # MM copies each dataset, and this never changes.

    @property
    def source(self) -> Source:
        return self.selection.source

    @property
    def name(self) -> str:
        """Its name in logs, metrics and on the leaderboard."""
        return self.source.title(self.set_name)

    @property
    def people_of(self) -> str:
        """The set whose people these are, if that is known."""
        return self.source.people_of(self.set_name)

    @property
    def faceless(self) -> list[str]:
        """The photos in which no face was found."""
        return self._paths(self.crops.face_counts == 0) if self.crops else []

    @property
    def crowded(self) -> list[str]:
        """The photos with several faces."""
        return self._paths(self.crops.face_counts > 1) if self.crops else []

    @property
    def surveyed(self) -> list[Record]:
        """Those that show how its set is framed. Every fold has the same, to share one cache."""
        return self.source.folded.records if self.source.folded else self.records

    def framed(self, framing: Framing, unpadded: bool = False) -> "Part":
        """This part with its crops in the cache."""
        ready_crops = self.surveyed if self.source.cropped else None
        crops = fill_crops(self.records, self.set_name, framing, ready_crops, unpadded)
        return replace(self, framing=framing, crops=crops)

    def only(self, files: set[str]) -> "Part":
        """This part with just those of its records that are in ``files``."""
        kept = [index for index, record in enumerate(self.records) if record.file in files]
        crops = self.crops
        if crops:
            crops = replace(crops, rows=crops.rows[kept], notes=crops.notes[kept])
        views = [replace(view, rows=view.rows[kept]) for view in self.views]
        return replace(self, records=[self.records[i] for i in kept], crops=crops, views=views)

    def summary(self) -> str:
        """What a log says about it."""
        count, listing = len(self.records), self.listing
        lines = [f"{self.name} {self.selection.split}: {count} images from {listing.protocol}."]
        if listing.absent:
            lines.append(f"{listing.absent} listed images are absent from this copy.")
        if repeats := [record.path for record in listing.repeats]:
            lines.append(
                f"{len(repeats)} entries repeat a picture, which counts once: {first_few(repeats)}."
            )
        if paths := self.faceless:
            lines.append(
                f"No face was found in {len(paths)}, kept as centre crops: {first_few(paths)}."
            )
        if paths := self.crowded:
            lines.append(
                f"{len(paths)} have several faces, of which the large central one is taken: "
                f"{first_few(paths)}."
            )
        if listing.left_out:
            counts = (f"{count} {reason}" for reason, count in listing.left_out.items())
            lines.append(f"Left out of the whole set: {', '.join(counts)}.")
        if self.crops and self.framing:
            gigabytes = count * 3 * self.framing.size**2 / 1e9
            lines.append(f"Their crops take {gigabytes:.2f} GB in {self.crops.cache.folder}.")
        return " ".join(lines)

    def _paths(self, chosen: np.ndarray) -> list[str]:
        return [self.records[index].path for index in np.flatnonzero(chosen)]


@dataclass(frozen=True)
class DataPlan:
    """The parts that each loader (``train``, ``val`` or ``test``) serves, all framed alike."""

    parts: Mapping[str, Sequence[Part]]

    @classmethod
    def listed(cls, selections: Mapping[str, Sequence[Selection]]) -> "DataPlan":
        """Read and check every list, with one error for all that is wrong. Nothing is cropped."""
        wanted = [(loader, chosen) for loader in selections for chosen in selections[loader]]
        parts: dict[str, list[Part]] = {loader: [] for loader in selections}
        found = _try_each(lambda pair: pair[1].parts(), wanted)
        for (loader, _), its_parts in zip(wanted, found, strict=True):
            parts[loader] += its_parts
        return cls(parts)

    def cropped(self, inherited: Template | None = None, fixed: bool = False) -> "DataPlan":
        """This plan with its crops in the cache.

        Args:
            inherited: The template of the model that the run starts from.
            fixed: Whether that template must be kept, as in a test or a resumed run.
        """
        leading = next((parts for parts in self.parts.values() if parts), [])
        leading = [part for part in leading if part.selection.size]
        asked = _asked_template(leading)
        if fixed and inherited:
            template = inherited
        else:
            template = asked or _natural_template(leading, inherited)
        is_mixed = len({part.set_name for part in self.parts.get("train", ())}) > 1

        def crop(loader: str, part: Part) -> Part:
            if part.selection.size is None:
                return part
            # Held-out faces are cropped as prediction would, and nothing is learnt from them.
            unpadded = is_mixed and loader == "train" and not asked
            return part.framed(Framing(part.selection.size, template), unpadded)

        return DataPlan({k: [crop(k, part) for part in parts] for k, parts in self.parts.items()})

    def training_template(self) -> Template | None:
        """How the training crops are framed, if there are any."""
        framings = (part.framing for part in self.parts["train"])
        return next((framing.template for framing in framings if framing), None)

    def all_parts(self) -> list[Part]:
        return [part for parts in self.parts.values() for part in parts]


def _try_each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    results, problems = [], []
    for item in items:
        try:
            results.append(work(item))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return results


def _asked_template(parts: Sequence[Part]) -> Template | None:
    asked = set()
    for source in {part.source for part in parts}:
        if source.template:
            asked.add(as_template(np.array(source.template)))
        elif source.margin is not None:
            asked.add(standard_template(source.margin))
    if len(asked) > 1:
        raise InputError("The sources ask for different margins. Set one for all, in data.margin.")
    return next(iter(asked), None)


def _natural_template(parts: Sequence[Part], inherited: Template | None) -> Template:
    """A set of crops keeps its own framing, and several sets get one that they all fill."""
    usual = inherited or standard_template()
    if len({part.set_name for part in parts}) > 1:
        return template_that_all_fill(usual, [Survey.of(part.surveyed) for part in parts])
    for part in parts:
        source, records = part.source, part.surveyed
        if source.cropped or not (inherited or source.RAW):
            if part.selection.split != "train" and not (source.ann_file or source.folded):
                # So that splits which are built one by one are framed alike too.
                with suppress(InputError):
                    records = source.listing("train").records
            return Survey.of(records).template(source.cropped) or usual
    return usual
