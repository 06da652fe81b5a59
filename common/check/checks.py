"""The two checks that learners call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from common.check.gradient_check import (
    check_gradients,
    check_large_scores,
    check_other_ids,
    probing,
)
from common.check.probe import Target, is_floats
from common.check.recording import Visit, listed_layers, recording
from common.check.verdicts import CheckFailed, Report
from common.errors import NextwordError


def check_layer(layer: Any, *inputs: Any, rng: int | np.random.Generator = 0) -> Report:
    """Compare a layer's backward with the slopes of its own `forward(*inputs)`.

    A fault raises an AssertionError that says what is wrong. The layer is left as it was.

    >>> from common.layers import Tanh
    >>> check_layer(Tanh(), np.array([0.5, -1.0]))
    Tanh passes: backward agrees with nudging on dx (2 numbers).
    """
    __tracebackhide__ = True  # pytest then shows the learner's line, not ours
    return _report(layer, inputs, rng, needs_dx=True)


def check_model(model: Any, x: Any, t: Any, *, rng: int | np.random.Generator = 0) -> Report:
    """`check_layer` for a model. If it lists its `layers`, a failure names the wrong one."""
    __tracebackhide__ = True
    return _report(model, (x, t), rng, needs_dx=False)


def _report(layer: Any, inputs: Sequence[Any], rng: Any, needs_dx: bool) -> Report:
    __tracebackhide__ = True
    if not inputs:
        raise NextwordError("give the layer an input to be checked on: check_layer(layer, x)")
    name = type(layer).__name__
    try:
        targets = _check(layer, inputs, np.random.default_rng(rng), needs_dx)
    except CheckFailed as failure:
        # Only an error in the learner's own code has a traceback worth reading.
        raise CheckFailed(f"{name}: {failure.finding}", failure.slip) from failure.__cause__
    compared = ", ".join(f"{target.name} ({len(target.cells)} numbers)" for target in targets)
    lines = [f"{name} passes: backward agrees with nudging on {compared}."]
    for part in listed_layers(layer):
        for W in getattr(part.layer, "params", ()):
            if not any(np.may_share_memory(W, listed) for listed in layer.params):
                lines.append(f"But a weight of {part.name} is not in params, and will not train.")
    return Report("\n".join(lines))


def _check(
    layer: Any, inputs: Sequence[Any], rng: np.random.Generator, needs_dx: bool
) -> list[Target]:
    with probing(layer, inputs) as probe:
        try:
            targets = check_gradients(probe, rng, needs_dx)
            check_other_ids(probe, targets, rng)
        except CheckFailed as failure:
            parts = _visits(layer, probe.inputs)
            for part in parts:
                if not (part.layer.params or is_floats(part.inputs[0])):
                    continue  # it only passes ids along
                with _blaming(part):
                    _check(part.layer, part.inputs, rng, needs_dx=part is not parts[0])
            if not parts:
                raise
            note = "Each of its layers passes alone, so look at how they are put together."
            raise CheckFailed(f"{failure.finding}\n{note}", failure.slip) from failure.__cause__
        for part in _visits(layer, inputs):  # their inputs are small now, but will not stay so
            with _blaming(part), probing(part.layer, part.inputs) as inner:
                check_large_scores(inner)
        check_large_scores(probe)
    return targets


def _visits(model: Any, inputs: Sequence[Any]) -> list[Visit]:
    """Fresh copies of the model's layers that its forward reaches, with what each was given."""
    with probing(model, inputs) as probe, recording(probe.layer) as visits, suppress(Exception):
        probe.forward()
    return [visit for visit in visits if visit.inputs and hasattr(visit.layer, "params")]


@contextmanager
def _blaming(part: Visit) -> Iterator[None]:
    try:
        yield
    except CheckFailed as failure:
        raise CheckFailed(f"{part.name}: {failure.finding}", failure.slip) from failure.__cause__
