"""Where data, configs and models are."""

import difflib
import os
from pathlib import Path

from msdnn_mm.utils.errors import InputError

PACKAGE = Path(__file__).parent
SHIPPED_MODEL = PACKAGE / "inference" / "everyday.onnx"
SHIPPED_CONFIG = "msdnn_everyday"
# Without its frozen backbone, which comes from the hub.
LARGE_MODEL = PACKAGE / "inference" / "large.onnx"
LARGE_CONFIG = "msdnn_large"
# A wheel has the configs inside the package; a checkout has them beside it.
CONFIGS = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"


def data_home() -> Path:
    """``$MSDNN_DATA``. Read here, because MM's config variables break on some paths."""
    return Path(os.environ.get("MSDNN_DATA") or "data").expanduser()


def cache_root() -> Path:
    """``$MSDNN_CACHE``, or the user's cache folder."""
    from platformdirs import user_cache_path  # A prediction-only install has no cache.

    return Path(os.environ.get("MSDNN_CACHE") or user_cache_path("msdnn_mm")).expanduser()


def find_config(name: str, suffix: str = ".py") -> Path:
    """A file as given, or a shipped config by its name."""
    if Path(name).is_file():
        return Path(name)
    shipped = {p.stem: p for p in CONFIGS.rglob(f"*{suffix}") if "_base_" not in p.parts}
    stem = Path(name).name.removesuffix(suffix)
    # A mistyped path to a user's own file must not run ours of the same name.
    if stem in shipped and shipped[stem].parent.match(str(Path("*", Path(name).parent))):
        return shipped[stem]
    close = difflib.get_close_matches(stem, shipped, n=4) or sorted(shipped)
    raise InputError(f"There is no config {name}. Give a file, or a name like {', '.join(close)}.")
