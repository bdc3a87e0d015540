"""The one exception that means "your input needs fixing"."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

_LONGEST_NAME = 300
_LONGEST_MESSAGE = 4000


class InputError(ValueError):
    """A file or setting that cannot be used. The message names it and the fix."""

    def __str__(self) -> str:
        return without_huge_input(super().__str__())


class TooLargeError(InputError):
    """Input past a stated limit."""


def import_extra(module: str, extra: str) -> Any:
    """Import a module that only one of our extras installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f'{error}. In the checkout, run: pip install ".[{extra}]"') from None


def shorten(text: str, limit: int = _LONGEST_NAME) -> str:
    """``text``, or its two ends if it is longer than ``limit``."""
    if len(text) <= limit:
        return text
    kept = limit // 3
    return f"{text[:kept]}[{len(text) - 2 * kept:,} more characters]{text[-kept:]}"


def without_huge_input(message: str) -> str:
    """A message fit for a log, even if it quotes something like a whole photo in base64."""
    return shorten(re.sub(r"\S+", lambda word: shorten(word[0]), message), _LONGEST_MESSAGE)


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
