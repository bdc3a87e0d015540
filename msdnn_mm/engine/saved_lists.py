"""The lists that a run keeps in its folder, so that its split outlives changes to the table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msdnn_mm.datasets.lists import write_list
from msdnn_mm.datasets.plan import DataPlan, Part
from msdnn_mm.datasets.records import Record
from msdnn_mm.datasets.sets import TableSource
from msdnn_mm.datasets.source import SPLITS, Source
from msdnn_mm.evaluation.leaks import check_leak, contents_digest
from msdnn_mm.evaluation.recall import is_list
from msdnn_mm.formats.provenance import Provenance
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.utils.errors import InputError
from msdnn_mm.utils.text import file_name


def save_lists(parts: Mapping[str, Sequence[Part]], work_dir: WorkDir) -> None:
    """Write each source's lists. Where there are several sources, each has a folder."""
    sources = [part.source for group in parts.values() for part in group]
    several = any(len({part.source.set_name for part in group}) > 1 for group in parts.values())
    lists: dict[Path, list[Record]] = defaultdict(list)
    for split, group in parts.items():
        for part in group:
            folder = work_dir.lists / (file_name(part.source.set_name) if several else "")
            lists[folder / f"{split}.csv"] += part.records
    inputs = {(source.list_folder or source.root).resolve() for source in sources}
    inputs |= {(source.root / source.ann_file).resolve() for source in sources}
    for path, records in lists.items():
        if not inputs & {path.resolve(), path.parent.resolve()}:
            write_list(path, records)


def saved_split(plan: DataPlan, provenance: Provenance, work_dir: WorkDir) -> Path | None:
    """The folder of a run's lists, if the same images and seed would now be split otherwise.

    That happens to a run from a release that made its splits in another way.
    """
    parts, trained = plan.all_parts(), provenance.in_role("train")
    if not (parts and trained and any(part.listing.seeded for part in parts)):
        return None
    source = parts[0].source
    has_lists = all((work_dir.lists / f"{split}.csv").is_file() for split in SPLITS)
    same_seed = source.split_seed == trained[0].settings.get("split_seed", 0)
    if not (has_lists and same_seed and all(part.source is source for part in parts)):
        return None
    if is_list(source.listing("train").records, [], provenance.fingerprint):
        return None
    saved = TableSource(
        data_root=source.root, lists=work_dir.lists, person_column=source.person_column
    )
    with suppress(InputError):
        if _all_contents(saved) == _all_contents(source):
            return work_dir.lists
    return None


def refuse_changed_split(part: Part, provenance: Provenance, work_dir: WorkDir) -> None:
    """Stop a test on a seeded split that has shifted so that it holds training images."""
    own = [seen for seen in provenance.in_role("train") if seen.name == part.name]
    if not (own and part.listing.seeded) or part.selection.split == "train":
        return
    has_saved = any(work_dir.lists.rglob("test.csv"))
    if has_saved and (overlap := check_leak(part, own)).leaks:
        now = (p for p in replace(part.selection, split="train").parts() if p.name == part.name)
        if not any(is_list(p.records, p.listing.repeats, own[0].fingerprint) for p in now):
            raise InputError(
                f"The images have changed since training, and so has the seeded split: {overlap} "
                f"To test on the split as it was, add: --cfg-options data.lists={work_dir.lists}"
            )


def _all_contents(source: Source) -> str:
    return contents_digest(record for split in SPLITS for record in source.listing(split).records)
