"""Marking one notebook, and a folder of them."""

import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.utils import determine_grade
from tqdm import tqdm

from common.errors import NextwordError
from nextword_assignments.korean import translate
from nextword_assignments.marking import reports, submissions
from nextword_assignments.marking.editions import is_test, name_of, students_edition
from nextword_assignments.marking.reports import Mark, Result
from nextword_assignments.marking.running import STOPPED, run_cells

MAX_MESSAGE = 3000


def mark_folder(
    teachers: NotebookNode, folder: Path, out: Path, timeout: int, workers: int
) -> list[Result]:
    """Writes `marks.csv` and `feedback/` into `out`. The submissions are only read."""
    files, students = submissions.list_files(folder), students_edition(teachers)
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise NextwordError(f"{out} exists, and marks are never overwritten: give `out` a new name")
    if out.resolve().is_relative_to(folder.resolve()):
        raise NextwordError(f"{out} is among the submissions: give `out` a folder outside {folder}")
    tasks = _mark_solutions(teachers, timeout)
    (out / "feedback").mkdir(parents=True)

    def mark_file(number: int, path: Path) -> Result:
        name = path.relative_to(folder).as_posix().encode(errors="replace").decode()
        result = Result(number, unicodedata.normalize("NFC", name))
        try:
            submitted = submissions.read_cells(path)
            result.student = submissions.student_of(submitted)
            result.language = submissions.language_of(submitted)
            _mark(submissions.cells_to_run(teachers, submitted), timeout, result)
            result.notes += submissions.changes(students, submitted)
        except Exception as error:  # whatever is wrong with one file, the others are marked
            result.notes.append(f"Not marked: {str(error) or type(error).__name__}")
        reports.write_feedback(out / "feedback", result)
        return result

    with ThreadPoolExecutor(workers) as pool:
        marking = pool.map(mark_file, range(1, len(files) + 1), files)
        results = list(tqdm(marking, total=len(files), unit="file", disable=None, leave=False))
    reports.note_repeats(results)
    reports.write_table(out / "marks.csv", tasks, results)
    return results


def _mark_solutions(teachers: NotebookNode, timeout: int) -> list[Mark]:
    """If the teacher's own solutions fail here, a student's zero would mean nothing."""
    result = Result(0, "")
    solutions = [(name_of(c), c.source) for c in teachers.cells if c.cell_type == "code"]
    _mark(submissions.cells_to_run(teachers, solutions), timeout, result)
    for mark in result.marks:
        if mark.points < mark.out_of:
            reason = " ".join(mark.diagnosis.split())
            raise NextwordError(
                f"nothing was marked, since the teacher's own solution fails {mark.task} here. If "
                f"this computer is slow, raise `timeout`. The test says: {reason}"
            )
    return result.marks


def _mark(cells: list[NotebookNode], timeout: int, result: Result) -> None:
    run_cells(cells, timeout, result.language)
    for cell in cells:
        diagnosis = translate(_diagnosis(cell), result.language)
        if is_test(cell):
            points, out_of = determine_grade(cell)
            result.marks.append(Mark(name_of(cell), points, out_of, diagnosis))
        elif cell.outputs:
            name = translate(cell.metadata.get("own", name_of(cell)), result.language)
            result.errors.append(result.say("In {cell}: {error}", cell=name, error=diagnosis))
    if stopped := sum(cell.outputs[0].ename == STOPPED for cell in cells if cell.outputs):
        result.notes.append(f"{stopped} of its cells ran out of time or crashed.")


def _diagnosis(cell: NotebookNode) -> str:
    """The error's message alone, since a traceback would show the hidden tests."""
    if not cell.outputs:
        return ""
    kind, message = cell.outputs[0].ename, cell.outputs[0].evalue[:MAX_MESSAGE]
    if re.search(r"\bNotImplementedError", f"{kind} {message}"):
        return "This is not written yet."
    is_verdict = kind in ("AssertionError", "CheckFailed", STOPPED) and message
    return message if is_verdict else f"{kind}: {message}".removesuffix(": ")
