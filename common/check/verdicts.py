"""What a check returns or raises."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from common.check import messages as say


class CheckFailed(AssertionError):
    """`slip` names the mistake: a key of MISTAKES, or None where the evidence fits none of them.

    The message is the finding, the mistake's advice, and then any details.
    """

    def __init__(
        self,
        finding: str,
        slip: str | None = None,
        details: str = "",
        *,
        on_given_input: bool = True,
    ) -> None:
        self.finding, self.slip, self.details = finding, slip, details
        self.on_given_input = on_given_input  # False if only the checker's own inputs show it
        self.verdicts: dict[str, bool] = {}  # for each gradient compared, whether it was right
        super().__init__(finding, slip, details)

    def __str__(self) -> str:
        advice = say.ADVICE[self.slip] if self.slip else ""
        return "\n".join(filter(None, [self.finding, advice, self.details]))

    def add(self, *lines: str) -> "CheckFailed":
        self.details = "\n".join(filter(None, [self.details, *lines]))
        return self


class ForwardFailed(CheckFailed):
    """On an input of the checker's choice this is no mistake: a layer may refuse an input."""


class BackwardFailed(CheckFailed):
    """Backward raised an exception, or gave a result of the wrong shape."""


@dataclass(repr=False)
class Report:
    """Text that a notebook shows as it is, whether it is printed or is a cell's last value."""

    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass
class About:
    """Puts this name before a failure, and drops the checker's own part of its traceback."""

    name: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True  # pytest then shows the learner's line, not ours
        if isinstance(failure, CheckFailed):
            finding = f"{self.name}: {failure.finding}"
            raise CheckFailed(finding, failure.slip, failure.details) from failure.__cause__


def raised(method: str, error: Exception) -> str:
    return say.RAISED.format(method=method, kind=type(error).__name__, error=error)


def call(owner: Any, method: str, *arguments: Any) -> Any:
    """Run a learner's method. An exception in it is a failed check, and stays as the cause."""
    function: Callable[..., Any] = getattr(owner, method)
    try:
        return function(*arguments)
    except Exception as error:
        raise CheckFailed(raised(method, error)) from error


def failure_of(check: Callable[..., Any], *arguments: Any) -> CheckFailed | None:
    try:
        check(*arguments)
    except CheckFailed as failure:
        return failure
    return None
