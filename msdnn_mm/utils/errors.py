"""The one exception that means "your input needs fixing"."""

from collections.abc import Mapping
from typing import Any


class InputError(ValueError):
    """A file or setting that cannot be used. The message names it and the fix."""


def check_format(stored: Any, kind: str, newest: int, source: object) -> None:
    """Refuse stored data that is not ours, or that a later release wrote."""
    if (
        not isinstance(stored, Mapping)
        or stored.get("format") != kind
        or not isinstance(stored.get("version"), int)
    ):
        raise InputError(f"{source} is not a file of the kind '{kind}'. Check the path.")
    if stored["version"] > newest:
        raise InputError(
            f"{source} has format version {stored['version']}, and this release reads up to "
            f"{newest}. Upgrade msdnn_mm."
        )
