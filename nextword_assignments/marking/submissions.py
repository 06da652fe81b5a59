"""From a submitted file to the cells that are run: the student's answers, the teacher's tests."""

import copy
import json
import re
from collections import defaultdict
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from nbgrader import utils

from common.errors import NextwordError
from nextword_assignments.marking.editions import is_test, name_of

MAX_BYTES = 100 * 2**20
# A student on Colab installs nextword in a cell. That must not change the teacher's environment.
INSTALLS = re.compile(r"^([ \t]*)(?:!(?!=)|%(?:pip|conda|mamba|uv)\b|pip3? +install\b).*", re.M)
SKIPPED = "install", "measurement"  # the tags of cells that marking does not run


def list_files(folder: Path) -> list[Path]:
    """Every file, in subfolders too, but not those that Jupyter and macOS leave behind."""
    if not folder.is_dir():
        raise NextwordError(f"{folder} is no folder. If the submissions are in a zip, unpack it")
    litter = re.compile(r"(^|/)(\.ipynb_checkpoints/|__MACOSX/|\._|\.DS_Store$)")
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    files = [path for path in files if not litter.search(path.relative_to(folder).as_posix())]
    if not files:
        raise NextwordError(f"{folder} has no files to mark")
    return files


def read_cells(path: Path) -> list[tuple[str, str]]:
    """Each cell's name and code, which is empty for text. Saved outputs are never read."""
    if path.stat().st_size > MAX_BYTES:
        raise NextwordError(f"the file is over the limit of {MAX_BYTES // 2**20} MB")
    try:
        return [
            (name_of(cell), "".join(cell["source"]) if cell["cell_type"] == "code" else "")
            for cell in json.loads(path.read_bytes())["cells"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise NextwordError("the file is not a Jupyter notebook, or it is damaged") from None


def student_of(cells: list[tuple[str, str]]) -> str:
    """What the student wrote in the line `STUDENT = "..."`."""
    code = "\n".join(source for _, source in cells)
    found = re.findall(r"""^STUDENT *= *(?:["'](.*?)["']|(\d+))""", code, re.M)
    return "".join(found[-1]).strip() if found else ""


def language_of(cells: list[tuple[str, str]]) -> str:
    """The language that the notebook has chosen for the checker, as the first cell does."""
    code = "\n".join(source for _, source in cells)
    choice = r"""^[\w.]*(?:notebook\.start|set_language)\((?:language=)?["'](en|ko)["']"""
    return str(["en", *re.findall(choice, code, re.M)][-1])


def cells_to_run(teachers: NotebookNode, submitted: list[tuple[str, str]]) -> list[NotebookNode]:
    """The teacher's cells in their order, each followed by the student's own code at that place."""
    known = {name_of(cell): cell for cell in teachers.cells if "nbgrader" in cell.metadata}
    if not any(name in known for name, _ in submitted):
        raise NextwordError("the notebook has no cell of this assignment: is it another one?")

    ours = {name for name, c in known.items() if utils.is_locked(c) or _has_tag(c, "install")}
    own, place = defaultdict(list), ""
    for name, source in submitted:
        place = name if name in known else place
        if source and name not in ours:
            label = name if name in known else "a cell that you added"
            own[place].append(
                new_code_cell(INSTALLS.sub(r"\1pass", source), metadata={"own": label})
            )

    run = [cell for cell in teachers.cells if not _has_tag(cell, *SKIPPED)]
    imports = "".join(cell.source + "\n" for cell in run if _has_tag(cell, "imports", "setup"))
    cells = own.pop("", [])
    for cell in copy.deepcopy(teachers.cells):
        if is_test(cell):
            cell.source = imports + cell.source  # in case the student has reused a checker's name
        is_given = not (utils.is_solution(cell) or _has_tag(cell, *SKIPPED))
        cells += [cell] if cell.cell_type == "code" and is_given else []
        cells += own.pop(name_of(cell), [])
    return [cell for cell in cells if cell.source.strip()]


def changes(students: NotebookNode, submitted: list[tuple[str, str]]) -> list[str]:
    """What the teacher should know of how this notebook differs from the one handed out."""
    sources, notes = dict(submitted), []
    changed = [
        name_of(cell)
        for cell in students.cells
        if cell.cell_type == "code" and utils.is_locked(cell) and not _has_tag(cell, *SKIPPED)
        if sources.get(name_of(cell), "").split() != cell.source.split()
    ]
    if changed:
        notes.append(f"These were changed or deleted, and the originals ran: {', '.join(changed)}.")
    if any("BEGIN SOLUTION" in source for source in sources.values()):
        notes.append("It has the line BEGIN SOLUTION, as the teacher's edition does.")
    return notes


def _has_tag(cell: NotebookNode, *tags: str) -> bool:
    return any(tag in cell.metadata.get("tags", []) for tag in tags)
