"""One contender on one case, in a process of its own: `worker ROW CASE CONTENDER SEED`."""

import json
import sys

from benchmarks import (
    convergence,
    counting,
    growing,
    jobs,
    live_page,
    scaling,
    steps,
    subwords,
    tutorials,
    using,
    word_vectors,
)
from benchmarks.row import Skipped

PARTS = tutorials, convergence, word_vectors, counting, subwords, jobs, steps, using, growing
ROWS = {name: row for part in (*PARTS, scaling, live_page) for name, row in part.ROWS.items()}


def peak_megabytes() -> float:
    """Of this process or of a program that it ran, whichever was larger."""
    if sys.platform == "win32":
        return float("nan")
    import resource

    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main(name: str, case: str, contender: str, seed: str) -> None:
    row = ROWS[name]
    try:
        seconds, figures = row.contenders[contender](row.cases[case], int(seed))
    except (ModuleNotFoundError, Skipped) as reason:
        print(json.dumps({"skipped": str(reason)}))
    else:
        print(json.dumps({"seconds": seconds, "figures": figures, "megabytes": peak_megabytes()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
