"""One trial: a layer's backward against the numerical gradient of its own forward."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from common.check import messages as say
from common.check.cloning import reachable
from common.check.contract import check_repeatable, run_backward, run_forward
from common.check.diagnosis import diagnose
from common.check.numerical import Target, estimate, measure
from common.check.probe import Probe, Trial, all_finite, is_floats, probing, random_dout, takes_dout
from common.check.verdicts import CheckFailed, ForwardFailed, raised

EPSILON = 1e-5  # the largest that is expected in log(y + epsilon)
MOST_SLACK = 0.05  # that such an epsilon is allowed, unless the values are large


def check_trial(
    layer: Any, trial: Trial, rng: np.random.Generator, needs_dx: bool
) -> tuple[Probe, Sequence[Target]]:
    """Raise CheckFailed if any gradient is wrong; otherwise return what was compared."""
    with _running(layer, trial, rng, needs_dx) as (probe, targets):
        check_repeatable(probe, targets)
        for target in targets:
            measure(probe, target, rng)
        wrong = [target for target in targets if not target.fits(target.got)]
        if wrong and not _is_singular(trial, wrong):
            # An error spreads backward, so the last wrong weight is the nearest to its cause.
            weights = [target for target in wrong if target.is_weight]
            failure = diagnose(probe, weights[-1] if weights else wrong[0], rng)
            failure.verdicts = {target.name: target not in wrong for target in targets}
            raise failure
    return probe, targets


def check_ties(layer: Any, trial: Trial, rng: np.random.Generator) -> None:
    """At a tie no single input has a derivative. But equal inputs that move together do."""
    with _running(layer, trial, rng, needs_dx=False) as (probe, targets):
        inputs = [target for target in targets if not target.is_weight]
        if not inputs or not all_finite([target.got for target in inputs]):
            return
        values = np.unique(np.concatenate([target.array.ravel() for target in inputs]))
        moves = [[(t.array, t.array == value, 1) for t in inputs] for value in values]
        sums = np.array([sum(t.got[t.array == value].sum() for t in inputs) for value in values])
        found = estimate(probe, moves, sums)
        rounding = 1e3 * probe.precision * sum(np.abs(target.got).sum() for target in inputs)
        for i in np.flatnonzero(found.rejects(sums) & (np.abs(sums - found.value) > rounding)):
            finding = say.WRONG_AT_TIES.format(value=values[i], got=sums[i], need=found.value[i])
            raise CheckFailed(finding, "ties")


def _is_singular(trial: Trial, wrong: Sequence[Target]) -> bool:
    """Whether backward gives NaN where that is no mistake. Overflow has a check of its own."""
    if all_finite([target.got for target in wrong]):
        return False
    corner = any(np.isnan(target.estimate.value).any() for target in wrong)
    return trial.singular or corner and bool(trial.found)


@contextmanager
def _running(
    layer: Any, trial: Trial, rng: np.random.Generator, needs_dx: bool
) -> Iterator[tuple[Probe, Sequence[Target]]]:
    """A probe that has been forward and backward. A failure inside says which trial it was."""
    try:
        with probing(layer, trial) as probe:
            _prepare(probe, rng)
            yield probe, run_backward(probe, needs_dx)
    except CheckFailed as failure:
        failure.on_given_input = not trial.found
        raise failure.add(trial.found) from failure.__cause__
    except Exception as error:  # it ran once, but not again or not on slightly different values
        raise ForwardFailed(raised("forward", error)) from error


def _prepare(probe: Probe, rng: np.random.Generator) -> None:
    out, trial = run_forward(probe), probe.trial
    size = trial.dout_size if takes_dout(probe.layer) else 1
    probe.dout = size * random_dout(out.shape, rng)
    # A layer that casts to float32 inside stays that coarse, even in a float64 copy.
    inside = [item.dtype for item in reachable(probe.layer) if is_floats(item)]
    probe.precision = 1e-7 if np.float32 in [out.dtype, *inside] else 1e-16
    if (smallest := probe.smallest_log_argument()) < 0.1:
        probe.slack += min(EPSILON / smallest, 10 if trial.saturated else MOST_SLACK)
