"""The Korean edition has the English one's code and figures, and its feedback is all translated."""

import ast
import re
from pathlib import Path

import nbformat
import pytest

from common.check import expect, set_language
from nextword_assignments import hidden_test
from nextword_assignments.korean import KOREAN
from notebooks.sync import in_step

PACKAGE = Path(__file__).parents[2] / "nextword_assignments"
ENGLISH = sorted(PACKAGE.glob("notebooks/*.ipynb"))


@pytest.mark.parametrize("path", ENGLISH, ids=lambda path: path.stem)
def test_the_editions_are_in_step(path):
    editions = in_step(path)
    for file, notebook in editions.items():
        is_current = notebook == nbformat.read(file, 4)
        assert is_current, "run: python notebooks/sync.py nextword_assignments/notebooks/*.ipynb"

    english, korean = editions.values()
    for ours, theirs in zip(english.cells, korean.cells):
        assert ours.metadata == theirs.metadata
        if ours.cell_type == "markdown":
            assert re.search("[가-힣]", theirs.source)
            for formula_or_number in re.findall(r"(?s)\$\$.*?\$\$|\d+(?:[./,]\d+)*", ours.source):
                assert formula_or_number in theirs.source, ours.id


def test_every_hidden_test_has_its_subject_in_korean_and_no_text_is_out_of_date():
    code = "\n".join(cell.source for path in ENGLISH for cell in nbformat.read(path, 4).cells)
    subjects = set(re.findall(r'hidden_test\("(.*?)"\)', code))
    assert subjects and subjects <= KOREAN.keys()

    files = [path for path in PACKAGE.rglob("*.py") if path.name != "korean.py"]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    for english, korean in KOREAN.items():
        assert english in texts or f'"{english}"' in code
        assert set(re.findall("{.*?}", english)) == set(re.findall("{.*?}", korean))


@pytest.mark.parametrize("subject, shown", [("large counts", "큰 횟수"), ("my {x}", "my {x}")])
def test_a_hidden_test_speaks_the_checkers_language(subject, shown, request):
    request.addfinalizer(lambda: set_language("en"))
    set_language("ko")
    with pytest.raises(AssertionError) as failure, hidden_test(subject):
        expect(1, 2)
    assert str(failure.value) == f"비공개 테스트를 통과하지 못했습니다. 확인한 내용: {shown}."
