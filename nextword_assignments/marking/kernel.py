"""What a kernel does before it runs a student's code. It guards against accidents, not attacks."""

import os
import sys
from contextlib import suppress
from typing import Any

from common.check import set_language

MAX_MEMORY = 2 * 2**30


def prepare(shell: Any, language: str) -> None:
    set_language(language)
    # A loop may print for ever, and a print could show a hidden test's input.
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    shell.display_pub.publish = shell.display_pub.clear_output = lambda *_, **__: None
    shell.user_ns.update(exit=sys.exit, quit=sys.exit)  # IPython's would end the next cell
    shell.InteractiveTB.set_mode("Minimal")  # tracebacks are slow to make, and nobody sees them
    with suppress(ImportError, ValueError):  # Windows and macOS have no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
