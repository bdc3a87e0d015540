"""The kinds of source: each knows its own layout and its splits."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from msdnn_mm.datasets import names
from msdnn_mm.datasets.columns import read_columns
from msdnn_mm.datasets.list_folder import find_lists
from msdnn_mm.datasets.lists import as_listing, from_coral
from msdnn_mm.datasets.locate import files_by_key, locate_published, scan
from msdnn_mm.datasets.records import Listing
from msdnn_mm.datasets.source import Source
from msdnn_mm.datasets.splits import DEFAULT_SHARES, split_listing
from msdnn_mm.datasets.tables import Table
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import first_few

_CORAL_URL = "https://raw.githubusercontent.com/Raschka-research-group/coral-cnn/726e545/datasets"


@dataclass(kw_only=True, eq=False)
class TableSource(Source):
    """A user's own ``path,age`` tables. Further columns are kept.

    It uses ``train.csv``, ``val.csv`` and ``test.csv`` where the folder has them. What is
    lacking is split off the training list, or off the folder's only table.

    Args:
        table: The one table to split, where the folder has several.
    """

    HOW_TO_GET = (
        "It needs train.csv, val.csv and test.csv, or one table to split, with the columns "
        "path and age. Paths are relative to the table."
    )

    table: str | None = None

    def list_split(self, split: str) -> Listing:
        lists = self._lists
        if lists and "train" not in lists and split not in lists:
            folder = self.list_folder or self.root
            raise InputError(f"{folder} has no {split}.csv, nor a training list. Add one.")
        if split in lists and (split != "train" or len(lists) == len(DEFAULT_SHARES)):
            return self.located(lists[split])
        return self._seeded[split]

    def unsplit(self, tables: list[Path]) -> Listing:
        """All the images, in a folder whose ``tables`` are none of them a split's."""
        if not tables:
            raise self.missing_data()
        if len(tables) > 1:
            found = first_few([path.name for path in tables])
            raise InputError(f"{self.root} holds {found}. Name the one to split in data.table.")
        return self.located(*self.read(*tables))

    @cached_property
    def _files(self) -> tuple[dict[str, Path], list[Path]]:
        if self.table and not self.lists:
            return {}, [self.root / self.table]
        lists, others = find_lists(self.list_folder or self.root)
        if self.lists and not (lists or others):
            raise InputError(f"{self.lists} holds no lists. Check data.lists.")
        return lists, others

    @cached_property
    def _lists(self) -> dict[str, Table]:
        paths = self._files[0]
        return dict(zip(paths, self.read(*paths.values()), strict=True)) if paths else {}

    @cached_property
    def _seeded(self) -> dict[str, Listing]:
        others = self._files[1]
        whole = self.located(self._lists["train"]) if self._lists else self.unsplit(others)
        if self._lists and others:
            unused = first_few([path.name for path in others])
            whole = replace(whole, protocol=f"{whole.protocol} (not used: {unused})")
        shares = {s: DEFAULT_SHARES[s] for s in ("val", "test") if s not in self._lists}
        return split_listing(whole, {"train": 1 - sum(shares.values()), **shares}, self.split_seed)


@dataclass(kw_only=True, eq=False)
class UTKFaceSource(TableSource):
    """UTKFace's aligned crops: the folder's lists if it has them, else a seeded split."""

    FOLDER = names.UTKFACE_NAMES.name
    HOW_TO_GET = (
        "Get 'Aligned & Cropped Faces' from https://susanqq.github.io/UTKFace/ and unpack it "
        "there, as UTKFace/AGE_GENDER_RACE_TIMESTAMP.jpg.chip.jpg."
    )

    cropped: bool = True

    def unsplit(self, tables: list[Path]) -> Listing:
        return super().unsplit(tables) if self.table else scan_set(self, names.UTKFACE_NAMES)


class FGNETSource(Source):
    """All of FG-NET, as a test set for models trained elsewhere."""

    FOLDER, SPLITS, RAW = names.FGNET_NAMES.name, ("test",), True
    HOW_TO_GET = (
        "Get it from https://yanweifu.github.io/FG_NET_data/ and unpack it there, as "
        "images/001A02.JPG (subject, A, age)."
    )

    def list_split(self, split: str) -> Listing:
        if split != "test":
            raise InputError("FG-NET has no training list. Use split='test', or data.folds=people.")
        return scan_set(self, names.FGNET_NAMES)


@dataclass(kw_only=True, eq=False)
class CoralSource(Source):
    """A set that CORAL published lists for.

    Args:
        protocol: ``coral`` for those lists, which the paper uses, ``disjoint`` for a seeded split
            with no person or repeated picture on both sides, or ``folder`` for the lists in the
            set's folder, and that split if it has none.
    """

    NAMING: ClassVar[names.Naming]
    AGES: ClassVar[tuple[int, int]]

    protocol: str = "coral"

    def __post_init__(self) -> None:
        if self.protocol not in ("coral", "disjoint", "folder"):
            raise InputError(f"The protocol is coral, disjoint or folder, not {self.protocol!r}.")

    def title(self, set_name: str) -> str:
        title = super().title(set_name)
        return f"{title} disjoint" if self.protocol == "disjoint" else title

    def list_split(self, split: str) -> Listing:
        if self.protocol != "coral" and self.list_folder:
            return self.located(*self.read(self.list_folder / f"{split}.csv"))
        if self.protocol == "folder" and (self.root / "train.csv").is_file():
            return self.located(*self.read(self.root / f"{split}.csv"))
        if self.protocol != "coral":
            return self._disjoint[split]
        folder = self.list_folder or self.root.absolute().parent / "coral_splits"
        path = folder / f"{self.FOLDER}_{'valid' if split == 'val' else split}.csv"
        if not path.is_file():
            raise InputError(
                f"CORAL's list {path} is missing. Download the lists with:\n  curl -fL "
                f'--create-dirs -o "{folder}/{self.FOLDER}_#1.csv" '
                f'"{_CORAL_URL}/{self.FOLDER}_{{train,valid,test}}.csv"'
            )
        listed = as_listing(from_coral(read_columns(path), self.NAMING))
        listing = locate_published(listed, self._on_disk, self.NAMING, self.root)
        if listing.absent and not listing.records:
            raise self.missing_data()
        return replace(listing, protocol=f"CORAL's list {path}")

    @cached_property
    def _on_disk(self) -> dict[str, list[str]]:
        return files_by_key(self.root, self.NAMING)

    @cached_property
    def _disjoint(self) -> dict[str, Listing]:
        whole = scan_set(self, self.NAMING)
        kept = [record for record in whole.records if self.AGES[0] <= record.age <= self.AGES[1]]
        return split_listing(replace(whole, records=kept), DEFAULT_SHARES, self.split_seed)


class MORPH2Source(CoralSource):
    """MORPH Album 2: raw photos."""

    NAMING, AGES, RAW = names.MORPH2_NAMES, (16, 77), True
    FOLDER = NAMING.name
    HOW_TO_GET = (
        "The University of North Carolina Wilmington licenses it (search for 'UNCW MORPH'). "
        "Put the photos anywhere below that folder, named like 012345_01M22.JPG."
    )


class CACDSource(CoralSource):
    """The Cross-Age Celebrity Dataset: raw photos."""

    NAMING, AGES, RAW = names.CACD_NAMES, (14, 62), True
    FOLDER = NAMING.name
    HOW_TO_GET = (
        "Get CACD2000.tar.gz from https://bcsiriuschen.github.io/CARC/ and unpack it there, "
        "as CACD2000/AGE_First_Last_0001.jpg."
    )


@dataclass(kw_only=True, eq=False)
class AFADSource(CoralSource):
    """The Asian Face Age Dataset: face crops. Like the paper, it keeps ages 15 to 40."""

    NAMING, AGES = names.AFAD_NAMES, (15, 40)
    FOLDER = NAMING.name
    HOW_TO_GET = (
        "Get AFAD-Full from https://afad-dataset.github.io/ and unpack it there, as "
        "AFAD-Full/AGE/111/SUBJECT-0.jpg (111 is male, 112 female)."
    )

    cropped: bool = True


def scan_set(source: Source, naming: names.Naming, folder: Path | None = None) -> Listing:
    """Every image in a set's folder, or in one part of it, labelled from its name."""
    listing = scan(folder or source.root, naming)
    if not listing.records:
        raise source.missing_data()
    return listing
