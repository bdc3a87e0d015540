"""What the public sets say in their file names."""

import re
from dataclasses import dataclass

from msdnn_mm.utils.text import caseless

_GENDERS = {"m": "male", "f": "female", "0": "male", "1": "female", "111": "male", "112": "female"}


@dataclass(frozen=True)
class Naming:
    """A set's file names.

    Args:
        name: The set's name, which is also its usual folder's.
        pattern: Matches the end of a lower-case path, with a group for the age and each label.
        depth: How many parts at the end of a path identify an image.
        coral_offset: What CORAL's lists subtract from each age.
    """

    name: str
    pattern: re.Pattern[str]
    depth: int = 1
    coral_offset: int = 0

    def key(self, path: str) -> str:
        """The part of a path that is the same in everyone's copy."""
        return caseless("/".join(path.replace("\\", "/").split("/")[-self.depth :]))

    def labels(self, path: str) -> dict[str, str]:
        """The age and labels in a name; empty if it is not one of this set's."""
        match = self.pattern.fullmatch(self.key(path))
        labels = {name: text or "" for name, text in match.groupdict().items()} if match else {}
        if "gender" in labels:
            labels["gender"] = _GENDERS.get(labels["gender"], "")
        return labels


MORPH2_NAMES = Naming(
    "morph2",
    re.compile(r"0*(?P<subject>\d+)_\d+(?P<gender>[mf])(?P<age>\d+)\.\w+"),
    coral_offset=16,
)
CACD_NAMES = Naming("cacd", re.compile(r"(?P<age>\d+)_(?P<subject>.+)_\d+\.\w+"), coral_offset=14)
AFAD_NAMES = Naming(
    "afad",
    re.compile(r"(?P<age>\d+)/(?P<gender>11[12])/(?P<subject>[^-.]+)[^/]*"),
    3,
    coral_offset=15,
)
# A few names lack a field, and nothing says which, so those give the age alone.
UTKFACE_NAMES = Naming("utkface", re.compile(r"(?P<age>\d+)_(?:(?P<gender>\d)_(?P<race>\d)_)?.*"))
UTKFACE_CODES = {
    "gender": {"0": "male", "1": "female"},
    "race": dict(zip("01234", ("White", "Black", "Asian", "Indian", "other"), strict=True)),
}
FGNET_NAMES = Naming("fgnet", re.compile(r"(?P<subject>\d+)a(?P<age>\d+)[a-z]?\.\w+"))
AGEDB_NAMES = Naming(
    "agedb", re.compile(r"\d+_(?P<subject>.+?)\s*_(?P<age>\d+)_(?P<gender>[mf])\.\w+")
)
AAF_NAMES = Naming("aaf", re.compile(r"\d{5}a(?P<age>\d+)\.\w+"))

CORAL_NAMINGS = (MORPH2_NAMES, CACD_NAMES, AFAD_NAMES)
PUBLIC_SETS = frozenset(
    naming.name for naming in (*CORAL_NAMINGS, UTKFACE_NAMES, FGNET_NAMES, AGEDB_NAMES)
)
