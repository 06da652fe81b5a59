"""Checking one layer, or one model as a whole, against the contract and against its own forward."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

import numpy as np

from common.check.cloning import clone, reachable, replaying
from common.check.diagnosis import crash, diagnose, wrong_shape
from common.check.probe import Probe, Target, copied, is_floats, is_ids
from common.check.verdicts import CheckFailed


@contextmanager
def probing(layer: Any, inputs: Sequence[Any]) -> Iterator[Probe]:
    """A probe of float64 copies, so that the original is never touched."""
    if isinstance(layer, type):
        raise CheckFailed(f"Pass a layer, not its class: {layer.__name__}(...).")
    if missing := [n for n in ("params", "grads", "forward", "backward") if not hasattr(layer, n)]:
        raise CheckFailed(f"It has no {missing[0]}. Without weights, params and grads are [].")
    if len(layer.params) != len(layer.grads):
        raise CheckFailed(f"It has {len(layer.params)} params but {len(layer.grads)} grads.")
    if not all(map(is_floats, layer.params)):
        raise CheckFailed("Each of params must be a NumPy array of floats.")
    arrays = [np.array(x) if isinstance(x, list | tuple | np.ndarray) else x for x in inputs]
    twin = clone(layer)
    with replaying(twin) as rewind, np.errstate(all="ignore"):
        yield Probe(twin, [x.astype(np.float64) if is_floats(x) else x for x in arrays], rewind)


def check_gradients(probe: Probe, rng: np.random.Generator, needs_dx: bool = True) -> list[Target]:
    """Raise CheckFailed at the first fault; otherwise return what was compared."""
    _check_forward(probe, rng)
    returned = _check_backward(probe)
    targets = probe.weight_targets() + _input_targets(probe, returned, needs_dx)
    if not targets:
        raise CheckFailed("There is nothing to check: it has no params, and backward gave no dx.")
    for target in targets:
        target.got = np.array(target.read(returned), np.float64)
    _check_repeatable(probe, targets)
    for target in targets:
        probe.measure(target, rng)
        if not target.fits(target.got):
            raise diagnose(probe, target)
    return targets


def check_other_ids(probe: Probe, targets: Sequence[Target], rng: np.random.Generator) -> None:
    """Two faults that the given ids may not show: rows left from a batch before, and repeats."""
    ids, *others = probe.inputs
    if not (is_ids(ids) and probe.layer.params):
        return
    for target in targets:
        try:
            probe.forward([(ids + 1) % len(probe.layer.params[0]), *map(copied, others)])
            probe.layer.backward(copied(probe.dout))
        except Exception:  # they were not ids into the first weight
            break
        if not _same(probe.gradient(target), target.got):
            raise CheckFailed(f"{target.name} keeps rows from an earlier batch.", "piling up")
    if ids.size == len(np.unique(ids)) > 1:
        ids.flat[-1] = ids.flat[0]
        check_gradients(probe, rng, needs_dx=False)


def check_large_scores(probe: Probe) -> None:
    """A layer whose output is modest for inputs of 60 should not overflow for thousands.

    The log of a probability that has rounded to 0 is infinite too, but is no overflow.
    """
    x, *others = probe.inputs
    if not (is_floats(x) and x.any()):
        return

    def largest(size: float) -> float:
        out = probe.forward([x * (size / np.abs(x).max()), *map(copied, others)])
        dx = probe.layer.backward(np.ones(np.shape(out))[()])
        parts = [out, *(dx if isinstance(dx, tuple) else [dx]), *probe.layer.grads]
        return np.max([np.abs(np.asarray(p)).max(initial=0) for p in parts if p is not None])

    overflows: list[str] = []
    try:
        modest = largest(60) < 1e9 and largest(-60) < 1e9
        with np.errstate(over="call", call=lambda kind, _: overflows.append(kind)):
            finite = np.isfinite([largest(size) for size in (1e3, 1e4, -1e4)]).all()
    except Exception:  # it refuses such inputs, which is its right
        return
    if modest and overflows and not finite:
        raise CheckFailed(
            "The gradient is right, but inputs in the thousands give inf or NaN.", "overflow"
        )


def _check_forward(probe: Probe, rng: np.random.Generator) -> None:
    given, weights = list(map(copied, probe.inputs)), list(map(copied, probe.layer.params))
    try:
        out = probe.forward(given)
    except Exception as error:
        raise CheckFailed(f"forward raised {type(error).__name__}: {error}") from error
    _require_unchanged("forward", "its input", given, probe.inputs)
    _require_unchanged("forward", "its weights", probe.layer.params, weights)
    if np.asarray(out).dtype.kind not in "fiub":
        raise CheckFailed(f"forward must return an array or a number, but returned {out!r}.")
    out = np.array(out)
    if not np.isfinite(out).all():
        x = probe.inputs[0]
        large = is_floats(x) and np.isfinite(x).all() and np.abs(x).max() > 100
        small = large and np.isfinite(probe.forward([x / np.abs(x).max(), *given[1:]])).all()
        raise CheckFailed("forward gives inf or NaN.", "overflow" if small else None)
    if not np.array_equal(probe.forward(), out):
        raise CheckFailed(
            "forward gives two answers for the same input and the same random numbers, so it "
            "cannot be checked. Does it keep something from the call before?"
        )
    # Never all ones: that would hide a backward that ignores dout, and softmax's whole gradient.
    probe.dout = rng.standard_normal(out.shape) if out.ndim else float(rng.uniform(1.2, 1.8))
    # A layer that casts to float32 inside stays that coarse, even in a float64 copy.
    inside = [item.dtype for item in reachable(probe.layer) if is_floats(item)]
    probe.precision = 1e-7 if np.float32 in [out.dtype, *inside] else 1e-16


def _check_backward(probe: Probe) -> Any:
    layer, given, dout = probe.layer, list(map(copied, probe.inputs)), copied(probe.dout)
    arrays, weights = list(layer.grads), list(map(copied, layer.params))
    probe.forward(given)
    try:
        returned = layer.backward(dout)
    except Exception as error:
        raise crash(probe, error) from error
    _require_unchanged("backward", "its input", given, probe.inputs)
    _require_unchanged("backward", "dout", [dout], [probe.dout])
    _require_unchanged("backward", "its weights", layer.params, weights)
    for i, (W, grad) in enumerate(zip(layer.params, layer.grads)):
        if np.shape(grad) != W.shape:
            raise wrong_shape(probe, f"grads[{i}]", np.shape(grad), W.shape)
        if grad is not arrays[i]:
            raise CheckFailed(f"grads[{i}] is a new array after backward.", "rebound")
    return returned


def _input_targets(probe: Probe, returned: Any, needs_dx: bool) -> list[Target]:
    """backward returns the first input's gradient, or a tuple with one for each input."""
    several = isinstance(returned, tuple | list)
    targets = []
    for i, (x, dx) in enumerate(zip(probe.inputs, returned if several else [returned])):
        if dx is None and is_floats(x) and needs_dx and i == 0:
            raise CheckFailed("backward returned None, but must return dx, the input's gradient.")
        if dx is None or np.asarray(x).dtype.kind not in "fiu":
            continue
        if not is_floats(x) and not _takes_floats(probe, i):
            continue
        name, x = f"the gradient of input {i}" if several else "dx", probe.inputs[i]
        if np.shape(dx) != x.shape:
            raise wrong_shape(probe, name, np.shape(dx), x.shape)
        targets.append(Target(name, x, itemgetter(i) if several else lambda dx: dx))
    return targets


def _takes_floats(probe: Probe, i: int) -> bool:
    """Whole numbers that get a gradient are values, not ids. Make them floats, to nudge them."""
    whole, probe.inputs[i] = probe.inputs[i], np.array(probe.inputs[i], np.float64)
    try:
        probe.forward()
    except Exception:
        probe.inputs[i] = whole
    return probe.inputs[i] is not whole


def _check_repeatable(probe: Probe, targets: Sequence[Target]) -> None:
    for target in targets:
        again, third = probe.gradient(target), probe.gradient(target)
        if not _same(again, target.got):
            finding = f"{target.name} changes when forward and backward are run again."
            steady = np.allclose(third - again, again - target.got)  # the same is added each time
            raise CheckFailed(finding, "piling up" if steady else None)
        if not _same(target.read(probe.layer.backward(copied(probe.dout))), target.got):
            raise CheckFailed(
                f"{target.name} changes when backward is called twice. It must leave what forward "
                "saved as it is: work on a copy."
            )


def _same(first: Any, second: Any) -> bool:
    return np.allclose(np.asarray(first), second, rtol=1e-9, atol=0, equal_nan=True)


def _require_unchanged(method: str, what: str, now: Sequence[Any], before: Sequence[Any]) -> None:
    for new, old in zip(now, before):
        if isinstance(old, np.ndarray) and not np.array_equal(new, old, equal_nan=is_floats(old)):
            slip = None if what == "its weights" else "in place"
            raise CheckFailed(f"{method} changed {what}.", slip)
