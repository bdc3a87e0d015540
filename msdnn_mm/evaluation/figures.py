"""Figures at a paper's column width. They have no titles, since a paper gives its own captions."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_INCHES, _DPI = (3.3, 2.6), 190
_OWN_FONT = "DejaVu Sans"
# Matplotlib's own font lacks Chinese, Japanese and Korean. Each system has one of these.
_OTHER_FONTS = (
    *("Noto Sans CJK JP", "Source Han Sans", "IPAGothic", "WenQuanYi Zen Hei"),
    *("Hiragino Sans", "Arial Unicode MS", "Yu Gothic", "Microsoft YaHei", "Malgun Gothic"),
)
_STYLE = {
    "text.parse_math": False,  # Names are text: a dollar sign in one must not start a formula.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 8,
    "legend.fontsize": 6.5,
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": "msdnn_mm",
}
# With no dates in them, the same results give the same files.
_METADATA: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


def render(draw: Callable[[Axes], None]) -> dict[str, bytes]:
    """One figure as ``png``, ``pdf`` and ``svg``."""
    files, style = {}, _STYLE | {"font.family": _fonts()}
    with rc_context(style):  # type: ignore[arg-type]
        figure = Figure(figsize=_INCHES, dpi=_DPI, layout="constrained")
        draw(figure.subplots())
        for kind, metadata in _METADATA.items():
            figure.savefig(stream := io.BytesIO(), format=kind, metadata=metadata)
            figure.set_layout_engine("none")  # Laying it out once is enough.
            files[kind] = stream.getvalue()
    return files


def can_draw(text: str) -> bool:
    """Whether the installed fonts have all its characters."""
    fonts = [font_manager.get_font(font_manager.findfont(name)) for name in _fonts()]
    return all(any(font.get_char_index(ord(sign)) for font in fonts) for sign in text)


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [_OWN_FONT, *(name for name in _OTHER_FONTS if name in installed)]
