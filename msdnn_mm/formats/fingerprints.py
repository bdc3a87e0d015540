"""Naming a list of images, so that it is known again on any machine."""

import os
from collections.abc import Iterable

from msdnn_mm.utils.files import digest
from msdnn_mm.utils.text import caseless


def image_keys(paths: Iterable[str]) -> list[str]:
    """Paths without the folder that they share, which differs from one machine to the next."""
    keys = [caseless(path).replace("\\", "/") for path in paths]
    shared = os.path.commonprefix(keys).rfind("/") + 1  # noqa: RUF071
    return [key[shared:] for key in keys]


def fingerprint(paths: Iterable[str], ages: Iterable[float]) -> str:
    """Names a list of images and ages, whatever its order or location."""
    return digest(sorted(zip(image_keys(paths), (round(age * 100) for age in ages), strict=True)))
