import itertools

import numpy as np
import pytest
from matplotlib import pyplot

from common import plot

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def no_window(monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.gcf().canvas.draw())
    yield
    pyplot.close("all")


def test_words_stay_text_and_do_not_overlap(rng):
    words = ["$x_$", "_under", *(f"word{i}" for i in range(150))]
    plot.word_map(words, rng.normal(size=(152, 2)), "$title_$", groups=["_a", "b"] * 76)
    ax = pyplot.gca()
    assert ax.texts[0].get_text() == "$x_$" and not ax.texts[0].get_parse_math()
    assert [text.get_text() for text in ax.get_legend().texts] == ["_a", "b"]
    boxes = [label.get_window_extent() for label in ax.texts]
    assert len(boxes) > 60 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("has_font", [False, True])
def test_hangul_is_drawn_or_gets_one_hint(has_font, monkeypatch, capsys, tmp_path):
    if not has_font:
        monkeypatch.setattr(plot, "_fonts", lambda: ["DejaVu Sans"])
    elif not set(plot._fonts()) & set(plot.FONTS[:8]):
        pytest.skip("no Korean font is installed")
    plot._hint.cache_clear()
    for _ in range(2):
        plot.word_map(
            ["고양이", "강아지"], np.array([[-1, -1], [1, 1]]), "한글", path=tmp_path / "a.png"
        )
    assert capsys.readouterr().out.count("NanumGothic") == (not has_font)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG") and not pyplot.get_fignums()
