"""Time nextword beside its peers. Contenders take turns, each time in a new process.

A ratio is the contender's median time over ours, so above 1 we are faster.
Run nothing else meanwhile.
"""

import compileall
import json
import math
import os
import platform
import statistics
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.row import BARE, OURS, SCRIPT, Row, python
from benchmarks.worker import ROWS
from common.app import cli
from common.base.tables import format_table
from common.errors import require_choice, require_counts

Runs = list[dict[str, Any]]


def contest(name: str, case: str, contenders: list[str], repeats: int) -> dict[str, Runs]:
    def attempt(contender: str, seed: int) -> dict[str, Any]:
        return json.loads(
            python("-m", "benchmarks.worker", name, case, contender, seed).splitlines()[-1]
        )

    runs: dict[str, Runs] = {contender: [] for contender in contenders}
    for seed in range(repeats):
        for contender, done in runs.items():
            if done and not math.isfinite(done[0].get("seconds", math.inf)):
                continue  # it was skipped, or never arrived
            files = set(inputs.FOLDER.glob("*"))
            result = attempt(contender, seed)
            made_inputs = files != set(inputs.FOLDER.glob("*"))  # which would count as its memory
            done.append(attempt(contender, seed) if made_inputs else result)
    return runs


def agreement(row: Row, ours: Runs, theirs: Runs) -> str:
    mine, other = (np.mean([run["figures"] for run in runs], axis=0) for runs in (ours, theirs))
    if not (mine.size and other.size):
        return ""
    limits = np.array((row.tolerances + row.tolerances[-1:] * len(mine))[: len(mine)])
    fine = np.where(limits < 0, mine - other >= limits, np.abs(mine - other) <= limits).all()
    shown = " ".join(f"{value:.3f}" for value in other) if len(other) <= 3 else ""
    return f"{shown} {'' if ours is theirs else 'agrees' if fine else 'DIFFERS'}".strip()


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def report(row: Row, runs: dict[str, Runs]) -> list[list[str]]:
    if "skipped" in runs[OURS][0]:
        runs = {OURS: runs[OURS]}
    lines = []
    for contender, done in runs.items():
        if "skipped" in done[0]:
            lines.append([contender, *[""] * 4, f"skipped: {done[0]['skipped']}"])
            continue
        times = [run["seconds"] for run in done]
        if math.isinf(times[0]):
            lines.append([contender, *[""] * 4, "did not arrive in time"])
            continue
        ratio = statistics.median(times) / statistics.median(run["seconds"] for run in runs[OURS])
        lines.append(
            [
                contender,
                duration(statistics.median(times)),
                f"{duration(min(times))} to {duration(max(times))}",
                {OURS: "", SCRIPT: "", BARE: f"{ratio:.0%}"}.get(contender, f"{ratio:.2f}x"),
                f"{max(run['megabytes'] for run in done):.0f}",
                agreement(row, runs[OURS], done),
            ]
        )
    return lines


def main() -> None:
    parser = cli.Parser("benchmarks", __doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)} (default: all)")
    add("--case", action="append", choices=["small", "large", "other"], help="(default: all)")
    add("--repeats", type=int, default=3, metavar="N", help="turns, and seeds (default: 3)")
    add("--without", action="append", default=[], metavar="NAME", help="a contender to leave out")
    args = parser.parse_args()
    require_counts(repeats=args.repeats)
    for name in args.rows:
        require_choice("ROW", name, ROWS)
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"NumPy {np.__version__}"
    )
    for package in ("common", "ch_nnlm", "ch_inference"):  # as pip has done for the peers
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=2)
    differs = False
    for name in args.rows or ROWS:
        row = ROWS[name]
        print(f"\n{name}: {row.work}")
        contenders = [c for c in row.contenders if c == OURS or c not in args.without]
        for case in row.cases:
            if case in (args.case or row.cases):
                lines = report(row, contest(name, case, contenders, args.repeats))
                header = [
                    f"{case}: {row.cases[case]}",
                    "median",
                    "spread",
                    "ratio",
                    "peak MB",
                    "result",
                ]
                print(format_table(header, lines))
                differs |= any("DIFFERS" in line[-1] for line in lines)
    if differs:
        sys.exit("Some results differ, so those times do not compare like with like.")


if __name__ == "__main__":
    cli.run_script(main)
