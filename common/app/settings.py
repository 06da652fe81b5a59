"""Settings that are described once, and serve as keywords, as flags and in saved files."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from common.errors import NextwordError, require_choice, require_range


def setting(
    default: Any,
    about: str,
    kind: type | None = None,
    low: float = 1,
    high: float = math.inf,
    choices: Sequence[str] | None = None,
) -> Any:
    """A dataclass field with its help and limits. A default of None means "suit the corpus"."""
    facts = {"about": about, "kind": kind or type(default), "choices": choices}
    return dataclasses.field(default=default, metadata=facts | {"range": (low, high)})


def check_settings(settings: Any, may_be_none: Sequence[str] = ()) -> None:
    for field in dataclasses.fields(settings):
        value, facts = getattr(settings, field.name), field.metadata
        if not facts or value is None and (field.default is None or field.name in may_be_none):
            continue
        if facts["choices"]:
            require_choice(field.name, value, facts["choices"])
        elif facts["kind"] is not bool:
            require_range(field.name, value, *facts["range"], whole=facts["kind"] is int)


def settings_from(saved: Mapping[str, Any], kind: Any) -> Any:
    """Saved settings. One that was added since they were saved has its default."""
    if unknown := saved.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise NextwordError(f"it has the setting {min(unknown)!r}, so it needs a newer nextword")
    return kind(**saved)


def fill_in(settings: Any, **values: Any) -> Any:
    """A copy in which these values stand for the ones that were left as None."""
    unset = {name: value for name, value in values.items() if getattr(settings, name) is None}
    return dataclasses.replace(settings, **unset)
