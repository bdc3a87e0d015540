"""Further public sets, as their owners distribute them, and Paplhám and Franc's lists."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msdnn_mm.datasets import names
from msdnn_mm.datasets.columns import read_columns
from msdnn_mm.datasets.imdb_wiki import read_mat
from msdnn_mm.datasets.lists import as_listing
from msdnn_mm.datasets.locate import files_by_key, locate, locate_published
from msdnn_mm.datasets.ranges import RANGE, AgeRange
from msdnn_mm.datasets.records import MAX_AGE, Listing, Record
from msdnn_mm.datasets.sets import TableSource, scan_set
from msdnn_mm.datasets.source import SPLITS, Source
from msdnn_mm.datasets.splits import split_listing
from msdnn_mm.datasets.tables import parse_number, read_table
from msdnn_mm.utils.errors import InputError

_LAST_AAF_WOMAN = 7380
_ADIENCE_FOLDS = 5
_ADIENCE_RANGES = [
    AgeRange(*ends)
    for ends in ((0, 2), (4, 6), (8, 12), (15, 20), (25, 32), (38, 43), (48, 53), (60, 100))
]
_ADIENCE_COLUMNS = ("user_id", "original_image", "face_id", "age", "gender")
# For each of the benchmark's five splits, its first training, validation and test folder of ten.
_BENCHMARK_STARTS = (0, 2, 4, 5, 6)
_BENCHMARK_ROLES = ("train",) * 6 + ("val",) * 2 + ("test",) * 2


def _only(source: Source, pattern: str) -> Path:
    """The one file or folder of a name, however deep the archive was unpacked."""
    for depth in range(4):
        found = sorted(source.root.glob("*/" * depth + pattern))
        if len(found) > 1:
            raise InputError(f"{found[0]} and {found[1]} are both there. Set data.data_root.")
        if found:
            return found[0]
    raise source.missing_data()


def _only_labels(listing: Listing, *kept: str) -> Listing:
    records = [
        record._replace(
            labels={name: record.labels[name] for name in kept if name in record.labels}
        )
        for record in listing.records
    ]
    return replace(listing, records=records)


class AgeDBSource(TableSource):
    """AgeDB: a seeded split with no person on both sides, unless the folder has lists."""

    FOLDER, RAW = names.AGEDB_NAMES.name, True
    HOW_TO_GET = (
        "Ask for it at https://ibug.doc.ic.ac.uk/resources/agedb/ and unpack it there, as "
        "AgeDB/NUMBER_Name_AGE_f.jpg."
    )

    def unsplit(self, tables: list[Path]) -> Listing:
        return super().unsplit(tables) if self.table else scan_set(self, names.AGEDB_NAMES)


class AllAgeFacesSource(TableSource):
    """All-Age-Faces' original photos: a seeded split, since its own lists share pictures."""

    FOLDER, RAW = names.AAF_NAMES.name, True
    HOW_TO_GET = (
        "Get it from https://github.com/JingchunCheng/All-Age-Faces-Dataset and unpack it there, "
        "as 'original images/00000A02.jpg'."
    )

    def unsplit(self, tables: list[Path]) -> Listing:
        if self.table:
            return super().unsplit(tables)
        listing = scan_set(self, names.AAF_NAMES, _only(self, "original images"))
        for record in listing.records:
            is_woman = int(Path(record.path).name[:5]) <= _LAST_AAF_WOMAN
            record.labels["gender"] = "female" if is_woman else "male"
        return listing


class IMDBWIKISource(TableSource):
    """IMDB-WIKI's cropped faces, either part or both, without the known junk. A seeded split."""

    FOLDER, RAW = "imdb_wiki", True
    HOW_TO_GET = (
        "Get wiki_crop.tar or imdb_crop.tar from https://data.vision.ee.ethz.ch/cvl/rrothe/"
        "imdb-wiki/ and unpack it there, as wiki_crop/wiki.mat."
    )

    def unsplit(self, tables: list[Path]) -> Listing:
        if self.table:
            return super().unsplit(tables)
        patterns = [f"{depth}{part}.mat" for depth in ("", "*/") for part in ("imdb", "wiki")]
        files = [path for pattern in patterns for path in sorted(self.root.glob(pattern))]
        if not files:
            raise self.missing_data()
        whole, junk = Listing([], protocol=" and ".join(map(str, files))), Counter[str]()
        for path in files:
            listing, lead = locate(read_mat(path), path.parent), path.parent.relative_to(self.root)
            whole.records += [r._replace(path=(lead / r.path).as_posix()) for r in listing.records]
            whole.problems += listing.problems
            junk.update(listing.left_out)
        return replace(whole, left_out=dict(junk))


@dataclass(kw_only=True, eq=False)
class APPARealSource(Source):
    """APPA-REAL's own three lists, on its authors' loose crop of the face that each is about.

    Args:
        label: ``real`` or ``apparent``. They differ by years, so there is no default.
    """

    FOLDER, RAW = "appa_real", True
    HOW_TO_GET = (
        "Get appa-real-release.zip from https://chalearnlap.cvc.uab.cat/dataset/26/description/ "
        "and unpack it there, with gt_avg_train.csv beside train/."
    )

    label: str | None = None

    def title(self, set_name: str) -> str:
        return f"{super().title(set_name)} {self.label}"

    def list_split(self, split: str) -> Listing:
        column = {"real": "real_age", "apparent": "apparent_age_avg"}.get(self.label or "")
        if column is None:
            raise InputError("APPA-REAL has two ages. Set data.label=real or data.label=apparent.")
        folder = "valid" if split == "val" else split
        path = _only(self, f"gt_avg_{folder}.csv")
        listing = _only_labels(as_listing(read_columns(path, column)))
        records = [r._replace(path=f"{folder}/{r.path}_face.jpg") for r in listing.records]
        return locate(replace(listing, records=records), path.parent)


class FairFaceSource(Source):
    """FairFace. As is usual, its validation list is the test. A tenth of training validates."""

    FOLDER = "fairface"
    HOW_TO_GET = (
        "Get the images and labels from https://github.com/joojs/fairface and unpack them there, "
        "with fairface_label_train.csv beside train/."
    )

    def list_split(self, split: str) -> Listing:
        return self._read("val") if split == "test" else self._training[split]

    @cached_property
    def _training(self) -> dict[str, Listing]:
        return split_listing(self._read("train"), {"train": 0.9, "val": 0.1}, self.split_seed)

    def _read(self, name: str) -> Listing:
        path = _only(self, f"fairface_label_{name}.csv")
        listing = _only_labels(as_listing(read_columns(path)), RANGE, "gender", "race")
        return locate(listing, _only(self, name).parent)


@dataclass(kw_only=True, eq=False)
class AdienceSource(Source):
    """Adience's own five folds and eight ranges. An entry within none of those is left out.

    Args:
        split_number: The fold that is tested, from 0 to 4. An eighth of the others validates.
    """

    FOLDER, RAW = "adience", True
    HOW_TO_GET = (
        "Get faces.tar.gz and fold_0_data.txt to fold_4_data.txt from https://talhassner.github.io/"
        "home/projects/Adience/Adience-data.html and unpack them there."
    )

    split_number: int = 0

    def title(self, set_name: str) -> str:
        return f"{super().title(set_name)} split {self.split_number}"

    def list_split(self, split: str) -> Listing:
        _check_split_number(self.split_number)
        return self._read([self.split_number]) if split == "test" else self._training[split]

    @cached_property
    def _training(self) -> dict[str, Listing]:
        others = self._read([n for n in range(_ADIENCE_FOLDS) if n != self.split_number])
        return split_listing(others, {"train": 7 / 8, "val": 1 / 8}, self.split_seed)

    def _read(self, folds: list[int]) -> Listing:
        listing, strays = Listing([], protocol=f"Adience's folds {folds}"), 0
        for path in (_only(self, f"fold_{fold}_data.txt") for fold in folds):
            table = read_table(path, lambda header: set(_ADIENCE_COLUMNS) <= set(header))
            if table is None:
                raise InputError(f"{path} lacks Adience's header. Download it again.")
            listing.problems += table.problems
            rows = zip(table.lines, *map(table.columns.__getitem__, _ADIENCE_COLUMNS), strict=True)
            for line, user, image, face, text, gender in rows:
                if span := _adience_range(text):
                    file = f"{user}/coarse_tilt_aligned_face.{face}.{image}"
                    labels = {"subject": f"{user}/{face}", RANGE: str(span)}
                    labels["gender"] = {"f": "female", "m": "male"}.get(gender, "")
                    listing.records.append(
                        Record(file, span.typical, labels, f"{path}, row {line}")
                    )
                else:
                    strays += 1
        listing.left_out = {"within none of the eight ranges": strays} if strays else {}
        return locate(listing, _only(self, "faces"))


def _adience_range(text: str) -> AgeRange | None:
    age = parse_number(text)
    low, high = (age, age) if age is not None else AgeRange.parse(text) or (-1, -1)
    return next((span for span in _ADIENCE_RANGES if span.low <= low and high <= span.high), None)


@dataclass(kw_only=True, eq=False)
class BenchmarkSource(Source):
    """One of the list files of Paplhám and Franc's benchmark, for images anywhere in the folder.

    Args:
        table: The JSON file, such as ``AgeDB.json``, relative to the folder.
        split_number: Which of its five splits, from 0 to 4. CLAP2016 and CACD2000 have only one.
    """

    HOW_TO_GET = "It needs the images that the list in data.table names."

    table: str = ""
    split_number: int = 0

    @property
    def set_name(self) -> str:
        return self.name or Path(self.table).stem.lower().replace("-", "")

    def title(self, set_name: str) -> str:
        return f"{super().title(set_name)} benchmark split {self.split_number}"

    def is_published(self) -> bool:
        return True

    def list_split(self, split: str) -> Listing:
        listing = self.listed(split)
        # As few folders as tell the images apart, so that another layout of the set works too.
        paths = [record.path for record, _ in self._entries]
        namings = (replace(names.AGEDB_NAMES, depth=depth) for depth in range(1, 5))
        naming = max(namings, key=lambda naming: len(set(map(naming.key, paths))))
        located = locate_published(listing, files_by_key(self.root, naming), naming, self.root)
        if listing.records and not located.records:
            raise self.missing_data()
        return located

    def listed(self, split: str) -> Listing:
        """A split's entries, whether or not their images are here."""
        _check_split_number(self.split_number)
        folders = {folder for _, folder in self._entries}
        if folders == set(range(len(SPLITS))):
            roles = dict(enumerate(SPLITS))
        elif folders == set(range(len(_BENCHMARK_ROLES))):
            start = _BENCHMARK_STARTS[self.split_number]
            roles = {(start + i) % len(folders): role for i, role in enumerate(_BENCHMARK_ROLES)}
        elif len(folders) > len(_BENCHMARK_ROLES):  # FG-NET's are its people. It is only tested on.
            roles = dict.fromkeys(folders, "test")
        else:
            raise InputError(f"{self.root / self.table} has the folders {folders}, not 3 or 10.")
        records = [record for record, folder in self._entries if roles[folder] == split]
        known = [record for record in records if 0 <= record.age <= MAX_AGE]
        left_out = {"with no age": len(records) - len(known)} if len(known) < len(records) else {}
        protocol = f"the {split} part of split {self.split_number} of {self.root / self.table}"
        return Listing(known, protocol=protocol, left_out=left_out)

    @cached_property
    def _entries(self) -> list[tuple[Record, int]]:
        path, entries = self.root / self.table, []
        try:
            for number, entry in enumerate(json.loads(path.read_bytes()), 1):
                labels = {"subject": str(entry.get("id_num", entry.get("name", "")))}
                labels["gender"] = {"F": "female", "M": "male"}.get(entry.get("gender"), "")
                labels = {name: text for name, text in labels.items() if text}
                origin = f"{path}, entry {number}"
                record = Record(entry["img_path"], float(entry["age"]), labels, origin)
                entries.append((record, int(entry["folder"])))
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{path} is not one of the benchmark's JSON lists. Name one in data.table."
            ) from None
        return entries


def _check_split_number(number: int) -> None:
    if number not in range(len(_BENCHMARK_STARTS)):
        raise InputError(f"data.split_number is from 0 to 4, not {number!r}.")
