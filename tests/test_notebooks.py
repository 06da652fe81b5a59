"""Each notebook runs from a clean kernel. Each exercise's blank fails, and its solution passes."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook(path, tmp_path, environment):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any("image/png" in output.get("data", {}) for cell in code for output in cell.outputs)
    assert path.stat().st_size < 400_000

    blanks, solved = [], []
    for cell, after in zip(notebook.cells, notebook.cells[1:]):
        if "exercise" in cell.metadata.get("tags", []):
            (solution,) = re.findall(r"Hint.*Solution.*```python\n(.*)```", after.source, re.DOTALL)
            check = cell.source[cell.source.index("with verdict():") :]
            blanks.append(cell), solved.append(nbformat.v4.new_code_cell(solution + check))
    notebook.cells += solved
    variables = environment | {
        "NEXTWORD_DATA": str(tmp_path),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    }
    NotebookClient(notebook, timeout=600).execute(cwd=str(tmp_path), env=variables)

    assert 2 <= len(blanks) <= 4
    assert all(printed(cell).startswith("Not yet") for cell in blanks)
    assert all(printed(cell).endswith("Correct.\n") for cell in solved), list(map(printed, solved))
    assert not list(tmp_path.iterdir()), "it downloaded or left something"


def test_the_course_is_whole():
    assert [path.name[0] for path in NOTEBOOKS] == list("12345678")
