"""The registered datasets: each knows its own layout and its splits."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from mmengine.registry import DATASETS

from msdnn_mm.datasets import names
from msdnn_mm.datasets.base import SPLITS, AgeDataset
from msdnn_mm.datasets.locate import files_by_key, locate_published, read_located, scan
from msdnn_mm.datasets.records import Listing, read_list
from msdnn_mm.datasets.splits import DEFAULT_SHARES, split_listing
from msdnn_mm.faces.framing import DEFAULT_MARGIN
from msdnn_mm.utils.errors import InputError

_CORAL_URL = "https://raw.githubusercontent.com/Raschka-research-group/coral-cnn/726e545/datasets"


@DATASETS.register_module()
class AgeCSV(AgeDataset):
    """A user's own ``path,age`` tables. Further columns are kept, and ``subject`` names people.

    It uses ``train.csv``, ``val.csv`` and ``test.csv`` where the folder has them. What is
    lacking is split off the training list, or off the folder's only table.

    Args:
        table: The one table to split, where the folder has several.
    """

    HOW_TO_GET = (
        "It needs train.csv, val.csv and test.csv, or one table to split, with the columns "
        "path and age. Paths are relative to the table."
    )

    def __init__(self, *args: Any, table: str | None = None, **kwargs: Any) -> None:
        self.table = table
        super().__init__(*args, **kwargs)

    def list_split(self, split: str) -> Listing:
        tables = {} if self.table else self._tables()
        if "train" not in tables and tables.keys() & set(SPLITS) and split not in tables:
            raise InputError(f"{self.lists or self.root} has no {split}.csv or train.csv. Add one.")
        lacking = {name: share for name, share in DEFAULT_SHARES.items() if name not in tables}
        if split in tables and (split != "train" or not lacking):
            return read_located(tables[split])
        lacking.pop("train", None)
        return self.once(self.table, lambda: self._split_off(lacking, tables))[split]

    def _split_off(self, shares: dict[str, float], tables: dict[str, Path]) -> dict[str, Listing]:
        whole = read_located(tables["train"]) if "train" in tables else self._whole(tables)
        return split_listing(whole, {"train": 1 - sum(shares.values()), **shares}, self.split_seed)

    def _tables(self) -> dict[str, Path]:
        folder = self.lists or self.root
        aliases = {"valid": "val", "validation": "val"}
        tables: dict[str, Path] = {}
        for path in sorted(folder.glob("[!.~]*.[cCtT][sS][vV]")):
            name = aliases.get(path.stem.lower(), path.stem.lower())
            if tables.setdefault(name, path) != path:
                raise InputError(f"{tables[name]} and {path} are the same list. Remove one.")
        if self.lists and not tables:
            raise InputError(f"{folder} holds no lists. Check data.lists.")
        return tables

    def _whole(self, tables: dict[str, Path]) -> Listing:
        if self.table:
            return read_located(self.root / self.table)
        if not tables:
            raise self.missing_data()
        if len(tables) > 1:
            found = ", ".join(path.name for path in tables.values())
            raise InputError(f"{self.root} holds {found}. Name the one to split in data.table.")
        return read_located(next(iter(tables.values())))


@DATASETS.register_module()
class UTKFace(AgeCSV):
    """UTKFace's aligned crops: the folder's lists if it has them, else a seeded split."""

    FOLDER, CROPPED = "utkface", True
    HOW_TO_GET = (
        "Get 'Aligned & Cropped Faces' from https://susanqq.github.io/UTKFace/ and unpack it "
        "there, as UTKFace/AGE_GENDER_RACE_TIMESTAMP.jpg.chip.jpg."
    )

    def _whole(self, tables: dict[str, Path]) -> Listing:
        return super()._whole(tables) if self.table else _scan(self, names.UTKFACE_NAMES)


@DATASETS.register_module()
class FGNET(AgeDataset):
    """All of FG-NET, as a test set for models trained elsewhere."""

    FOLDER, MARGIN = "fgnet", DEFAULT_MARGIN
    HOW_TO_GET = (
        "Get it from https://yanweifu.github.io/FG_NET_data/ and unpack it there, as "
        "images/001A02.JPG (subject, A, age)."
    )

    def __init__(self, split: str = "test", **kwargs: Any) -> None:
        super().__init__(split, **kwargs)

    def list_split(self, split: str) -> Listing:
        if split != "test":
            raise InputError("FG-NET is for testing only. Use split='test'.")
        return _scan(self, names.FGNET_NAMES)


class CoralDataset(AgeDataset):
    """A set that CORAL published lists for.

    Args:
        protocol: ``coral`` for those lists, which the paper uses, or ``disjoint`` for a seeded
            split with no person or repeated picture on both sides.
    """

    NAMING: ClassVar[names.Naming]
    AGES: ClassVar[tuple[int, int]]

    def __init__(self, *args: Any, protocol: str = "coral", **kwargs: Any) -> None:
        if protocol not in ("coral", "disjoint"):
            raise InputError(f"The protocol is 'coral' or 'disjoint', not {protocol!r}.")
        self.disjoint = protocol == "disjoint"
        super().__init__(*args, **kwargs)

    @property
    def name(self) -> str:
        return super().name + " disjoint" * self.disjoint

    def list_split(self, split: str) -> Listing:
        if self.disjoint and self.lists:
            return read_located(self.lists / f"{split}.csv")
        if self.disjoint:
            return self.once("disjoint", self._split_disjoint)[split]
        folder = self.lists or self.root.absolute().parent / "coral_splits"
        path = folder / f"{self.FOLDER}_{'valid' if split == 'val' else split}.csv"
        if not path.is_file():
            raise InputError(
                f"CORAL's list {path} is missing. Download the lists with:\n  curl -fL "
                f'--create-dirs -o "{folder}/{self.FOLDER}_#1.csv" '
                f'"{_CORAL_URL}/{self.FOLDER}_{{train,valid,test}}.csv"'
            )
        on_disk = self.once("files", lambda: files_by_key(self.root, self.NAMING))
        listing = locate_published(read_list(path, self.NAMING), on_disk, self.NAMING)
        if listing.absent and not listing.records:
            raise self.missing_data()
        return replace(listing, protocol=f"CORAL's list {path}")

    def _split_disjoint(self) -> dict[str, Listing]:
        whole = _scan(self, self.NAMING)
        whole.records = [r for r in whole.records if self.AGES[0] <= r.age <= self.AGES[1]]
        return split_listing(whole, DEFAULT_SHARES, self.split_seed)


@DATASETS.register_module()
class MORPH2(CoralDataset):
    """MORPH Album 2: raw photos."""

    FOLDER, MARGIN, NAMING, AGES = "morph2", DEFAULT_MARGIN, names.MORPH2_NAMES, (16, 77)
    HOW_TO_GET = (
        "The University of North Carolina Wilmington licenses it (search for 'UNCW MORPH'). "
        "Put the photos anywhere below that folder, named like 012345_01M22.JPG."
    )


@DATASETS.register_module()
class CACD(CoralDataset):
    """The Cross-Age Celebrity Dataset: raw photos."""

    FOLDER, MARGIN, NAMING, AGES = "cacd", DEFAULT_MARGIN, names.CACD_NAMES, (14, 62)
    HOW_TO_GET = (
        "Get CACD2000.tar.gz from https://bcsiriuschen.github.io/CARC/ and unpack it there, "
        "as CACD2000/AGE_First_Last_0001.jpg."
    )


@DATASETS.register_module()
class AFAD(CoralDataset):
    """The Asian Face Age Dataset: face crops. Like the paper, it keeps ages 15 to 40."""

    FOLDER, CROPPED, NAMING, AGES = "afad", True, names.AFAD_NAMES, (15, 40)
    HOW_TO_GET = (
        "Get AFAD-Full from https://afad-dataset.github.io/ and unpack it there, as "
        "AFAD-Full/AGE/111/SUBJECT-0.jpg (111 is male, 112 female)."
    )


def _scan(dataset: AgeDataset, naming: names.Naming) -> Listing:
    listing = scan(dataset.root, naming)
    if not listing.records:
        raise dataset.missing_data()
    return listing
