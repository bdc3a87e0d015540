"""Comparing and listing text as people type it."""

import re
import unicodedata
from collections.abc import Sequence

EXAMPLES = 10


def caseless(text: str) -> str:
    """Text without the differences in letter case and Unicode form that systems add."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).casefold()


def words(name: str) -> list[str]:
    """The words of a header or file name: ``patientID_2`` gives patient, id and 2."""
    return re.findall(r"[^\W\d_]+|\d+", caseless(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def first_few(items: Sequence[str]) -> str:
    """Enough of a long list to recognise it by."""
    shown = ", ".join(items[:EXAMPLES])
    return shown if len(items) <= EXAMPLES else f"{shown}, ..."


def file_name(name: str) -> str:
    """A set's name as part of a file's. A table may have given it, so it may hold anything."""
    return re.sub(r"[^\w+-]", "_", name)[:80]
