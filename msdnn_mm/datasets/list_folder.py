"""Which of a folder's tables is which split."""

from pathlib import Path

from msdnn_mm.datasets.tables import OTHER_FORMATS, TEXT_SUFFIXES, WORKBOOK_SUFFIXES
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import words

# For each split, the names that mean it, best first.
_NAMES = {
    "train": ("train", "training", "trainset"),
    "val": ("val", "valid", "validation", "validate", "dev", "devel", "development", "valset"),
    "test": ("test", "testing", "tests", "testset", "holdout", "heldout"),
}
_EITHER = ("eval", "evaluation", "trainval")


def find_lists(folder: Path) -> tuple[dict[str, Path], list[Path]]:
    """A folder's lists by split, and its other tables."""
    files = sorted(path for path in folder.glob("[!.~]*.*") if path.is_file())
    texts, workbooks, unreadable = (
        [path for path in files if path.suffix.lower() in suffixes]
        for suffixes in (TEXT_SUFFIXES, WORKBOOK_SUFFIXES, OTHER_FORMATS)
    )
    # A workbook beside text tables is usually what they were saved from.
    stems = {path.stem.lower() for path in texts}
    workbooks = [path for path in workbooks if path.stem.lower() not in stems]
    tables, lists = texts + workbooks, {}
    for split, names in _NAMES.items():
        choices = [[path for path in tables if path.stem.lower() == name] for name in names]
        if len(tables) > 1:  # A lone "test_photos.csv" is a table to split.
            choices.append([path for path in tables if _splits_named(path) == [split]])
        found = next(filter(None, choices), [])
        if len(found) > 1:
            raise InputError(
                f"{found[0]} and {found[1]} could both be the {split} list. Leave only one "
                f"that is called {split}.csv."
            )
        if found:
            lists[split] = found[0]
    others = [path for path in (texts or workbooks or unreadable) if path not in lists.values()]
    for path in others if "train" in lists and len(lists) < len(_NAMES) else ():
        if set(words(path.stem)) & set(_EITHER):
            raise InputError(f"{path} could be either held-out list. Call it val.csv or test.csv.")
    return lists, others


def _splits_named(path: Path) -> list[str]:
    return [split for split, names in _NAMES.items() if set(words(path.stem)) & set(names)]
