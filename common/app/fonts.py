"""Finding fonts for the characters that matplotlib's own font lacks, such as Hangul."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.text import Text

# Tried in order for each character that matplotlib's own font lacks.
FONTS = (
    *("Malgun Gothic", "Apple SD Gothic Neo", "AppleGothic", "NanumGothic", "Noto Sans KR"),
    *("Noto Sans CJK KR", "Noto Sans CJK JP", "UnDotum", "Microsoft YaHei", "Yu Gothic"),
    *("WenQuanYi Zen Hei", "Nirmala UI", "Noto Sans Devanagari", "Noto Sans Thai"),
    "Arial Unicode MS",
)


def families() -> list[str]:
    known = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in FONTS if name in known)]


def can_draw(text: str) -> bool:
    missing = {ord(c) for c in text if not c.isascii()}
    for name in families():
        if missing:
            font = font_manager.get_font(
                font_manager.findfont(font_manager.FontProperties(family=[name]))
            )
            missing = {code for code in missing if not font.get_char_index(code)}
    return not missing


def find_missing(figure: Any, words: Sequence[str] = ()) -> None:
    """Search the system, which takes seconds on macOS, only if no known font has a character."""
    ticks = [label for ax in figure.axes for label in ax.get_xticklabels() + ax.get_yticklabels()]
    labels = [*figure.findobj(Text), *ticks]
    if not can_draw("".join([*words, *(label.get_text() for label in labels)])):
        _add_new_fonts()
        matplotlib.rcParams["font.family"] = names = families()  # until `canvas` ends
        for label in labels:
            label.set_fontfamily(names)


@cache
def _add_new_fonts() -> None:
    """matplotlib lists fonts once, and would miss the one a student has just installed."""
    manager = font_manager.fontManager
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(file)


@contextmanager
def one_hint() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield
    others = [warning for warning in caught if "missing from" not in str(warning.message)]
    if len(others) < len(caught):
        _hint()
    for warning in others:
        warnings.warn(warning.message, stacklevel=2)


@cache
def _hint() -> None:
    print(
        "Some characters in the plot have no font here. For Korean, install NanumGothic or "
        "Noto Sans CJK (on Debian, Ubuntu and Colab: apt install fonts-nanum)."
    )
