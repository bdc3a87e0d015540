"""One set of faces: where it is, how it is listed, and whose people it names."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from msdnn_mm.datasets.lists import as_listing, read_tables
from msdnn_mm.datasets.locate import locate
from msdnn_mm.datasets.names import PUBLIC_SETS
from msdnn_mm.datasets.pictures import identify
from msdnn_mm.datasets.records import Listing, Record
from msdnn_mm.datasets.repeats import without_repeats
from msdnn_mm.datasets.splits import Folds
from msdnn_mm.datasets.tables import Table
from msdnn_mm.faces.framing import Template
from msdnn_mm.locations import data_home
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import caseless, file_name

SPLITS = ("train", "val", "test")
# A `source` column with more values than this says where each photo is from, and names no sets.
MOST_SOURCES = 30


@dataclass(kw_only=True, eq=False)
class Source:
    """A set's settings. A subclass says where its images are listed, in :meth:`list_split`.

    Args:
        data_root: The set's folder. By default, ``folder`` in ``$MSDNN_DATA``.
        folder: That folder's name, if it is not the set's usual one.
        name: Its name in logs and on the leaderboard. By default, its folder's.
        ann_file: A ``path,age`` list to use whole, in place of a split's own.
        lists: The folder of the split lists, if they are not in their usual place.
        person_column: The column that names people, or ``none``. By default it is recognised.
        age_column: The column of the ages, where several could be.
        people: The set whose people it names. Give it to sources that share their subjects.
        age_range: Keep only ages from the first to the second, inclusive.
        most_training_images: Keep no more of its training list, as a sample that never changes.
        split_seed: The seed of a split that has to be made.
        folds: Pool all its splits and divide them into this many folds, or by ``people``.
        fold: Which of those is tested, from 0.
        weight: How often each image is drawn in training, against other sources' images. For a
            table with a ``source`` column, a weight for each of its values.
        cropped: Whether the images are face crops already, which skips detection.
        margin: Room round the face, as a share of its width. By default, a set of ready crops
            keeps its own framing, and raw photos get 0.2.
        template: Five landmark positions in the unit square, in place of ``margin``.
        lister: Stands in for :meth:`list_split`.
    """

    FOLDER: ClassVar[str] = ""
    SPLITS: ClassVar[tuple[str, ...]] = SPLITS
    # Whether its photos are known not to be crops, which saves looking.
    RAW: ClassVar[bool] = False
    HOW_TO_GET: ClassVar[str] = ""

    data_root: str | Path | None = None
    folder: str | None = None
    name: str | None = None
    ann_file: str | Path = ""
    lists: str | Path | None = None
    person_column: str | None = None
    age_column: str | None = None
    people: str | None = None
    age_range: Sequence[float] | None = None
    most_training_images: int | None = None
    split_seed: int = 0
    folds: int | str | None = None
    fold: int = 0
    weight: float | Mapping[str, float] = 1
    cropped: bool = False
    margin: float | None = None
    template: Template | None = None
    lister: Callable[[str], Listing] | None = field(default=None, repr=False)
    _listings: dict[str, Listing] = field(default_factory=dict, init=False, repr=False)

    def __deepcopy__(self, memo: Any) -> "Source":
        return self  # MM copies each dataset, and this never changes.

    @cached_property
    def root(self) -> Path:
        """The set's folder."""
        given = self.data_root and Path(self.data_root).expanduser()
        return given or data_home() / (self.folder or self.FOLDER)

    @property
    def list_folder(self) -> Path | None:
        """The folder of the lists, if one is given. Within it, a set may have one of its own."""
        if not self.lists:
            return None
        folder = Path(self.lists).expanduser()
        own = folder / file_name(self.set_name)
        return own if own.is_dir() and not any(folder.glob("*.csv")) else folder

    @property
    def set_name(self) -> str:
        """The name of the whole set, whichever of its lists is used."""
        return self.name or self.FOLDER or self.root.resolve().name

    def title(self, set_name: str) -> str:
        """A set's name with what tells this choice of its images from others."""
        return f"{set_name} {Path(self.ann_file).stem}" if self.ann_file else set_name

    def people_of(self, set_name: str) -> str:
        """The set whose people these are. Empty where only a folder's name would tell."""
        known = self.name or set_name != self.set_name or caseless(set_name) in PUBLIC_SETS
        return caseless(self.people or (set_name if known else ""))

    def weight_of(self, set_name: str) -> float:
        """The sampling weight of one set's images."""
        weight = self.weight
        if isinstance(weight, Mapping):
            weight = {caseless(k): v for k, v in weight.items()}.get(caseless(set_name), 1)
        if not (isinstance(weight, int | float) and 0 < weight < math.inf):
            raise InputError(f"The weight of {set_name} is a positive number, not {weight!r}.")
        return weight

    def list_split(self, split: str) -> Listing:
        """The images of one split."""
        raise NotImplementedError

    def is_published(self) -> bool:
        """Whether others report on these very lists, so that they must stay as they are."""
        return bool(self.FOLDER)

    def listing(self, split: str) -> Listing:
        """A split's records, each picture once and identified."""
        key = "" if self.ann_file else split
        if key not in self._listings:
            if self.ann_file:
                self._listings[key] = self._cleaned(self._ann_listing())
            elif self.folded:
                protocol = f"fold {self.fold} of {self.folded.count} of {self.root}"
                for name, records in self.folded.split(self.fold).items():
                    self._listings[name] = Listing(records, protocol=protocol)
            else:
                self._listings[key] = self._cleaned(self._own_listing(split))
        return self._listings[key]

    @cached_property
    def folded(self) -> Folds | None:
        """Its folds, if it is cross-validated."""
        if not self.folds or self.ann_file:
            return None
        listings = [self._cleaned(self._own_listing(split)) for split in self.SPLITS]
        records = [record for listing in listings for record in listing.checked()]
        return Folds(Listing(records, protocol=str(self.root)), self.folds, self.split_seed)

    def read(self, *paths: Path) -> list[Table]:
        """Some of this set's lists."""
        return read_tables(paths, self.person_column, self.age_column)

    def located(self, table: Table) -> Listing:
        """A list's records. One that was saved elsewhere still works once the set has moved."""
        return locate(as_listing(table), table.path.parent, [self.root] if self.lists else [])

    def missing_data(self) -> InputError:
        """The error for a folder that does not hold this set."""
        return InputError(
            f"There is no {self.FOLDER or 'age'} data in {self.root.resolve()}. {self.HOW_TO_GET} "
            "Set MSDNN_DATA, or data.data_root in the config, if it is elsewhere."
        )

    def _cleaned(self, listing: Listing) -> Listing:
        if self.age_range:
            low, high = self.age_range
            kept = [record for record in listing.records if low <= record.age <= high]
            listing = replace(listing, records=kept)
        # A split that we made has each picture once already.
        return (
            listing if listing.seeded else without_repeats(identify(listing), self.is_published())
        )

    def _ann_listing(self) -> Listing:
        return self.located(*self.read(self.root / self.ann_file))

    def _own_listing(self, split: str) -> Listing:
        if not self.root.is_dir():
            raise self.missing_data()
        return (self.lister or self.list_split)(split)


def by_source_column(records: Sequence[Record], default: str) -> dict[str, list[Record]]:
    """Records by the set that their ``source`` label names, or else all under ``default``."""
    sets = defaultdict(list)
    for record in records:
        sets[caseless(record.labels.get("source", "")) or default].append(record)
    names_sets = len(sets) <= MOST_SOURCES and not any("://" in name for name in sets)
    return dict(sorted(sets.items())) if names_sets else {default: list(records)}
