"""What a benchmark is made of."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

OURS, SCRIPT, BARE = "nextword", "nextword script", "bare products"

Result = tuple[float, list[float]]  # seconds, and figures that the other side must reach too
Contender = Callable[[Any, int], Result]  # (case, seed)


class Skipped(Exception):
    """A peer or a corpus is not here."""


@dataclass
class Row:
    work: str
    cases: Mapping[str, Any]
    contenders: Mapping[str, Contender]
    # How far below (if negative) or away from a peer's figures ours may be; the last one repeats.
    tolerances: list[float] = field(default_factory=lambda: [1e-3])


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def per_call(work: Callable[[], Any], seconds: float = 1.5) -> float:
    """The median time of a call that is repeated for a while."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        times.append(timed(work)[0])
    return statistics.median(times)


def python(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, *map(str, arguments)], encoding="utf-8")


def as_flags(options: Mapping[str, Any]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def training_script(module: str, *flags: object) -> tuple[float, dict[str, Any]]:
    """The whole time of a training script, start-up and plots included, and its metrics."""
    with tempfile.TemporaryDirectory() as out:
        seconds, _ = timed(lambda: python("-m", module, *flags, "--out", out))
        return seconds, json.loads(Path(out, "metrics.json").read_text("utf-8"))
