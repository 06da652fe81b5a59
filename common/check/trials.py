"""The trials that a layer must pass: its given input, then other values, shapes and batches."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from common.check import messages as say
from common.check.choosing import Chooser
from common.check.cloning import clone, reachable
from common.check.contract import check_dx_is_new
from common.check.first_batch import check_forward_forgets
from common.check.gradient_check import check_ties, check_trial
from common.check.large_inputs import check_examples_apart, check_overflow
from common.check.meanings import other_labels, stacked
from common.check.probe import Trial, is_floats, largest, probing
from common.check.settings import float_settings, with_other_settings
from common.check.verdicts import BackwardFailed, CheckFailed, ForwardFailed, failure_of
from common.layers.base import evaluating, walk

ENOUGH = 100  # numbers in an input, for them to cover a range of values closely
MANY_WEIGHTS = 200_000  # with more, all the trials would take seconds
RANGES: dict[tuple[float, float], dict[str, Any]] = {
    (0.001, 0.003): {"slack": 0.05},  # backward may leave out an epsilon that changes little
    (0.05, 8): {"saturated": True},
    (8, 60): {"saturated": True, "singular": True, "gain": 3, "dout_size": 100},
}


def has_many_weights(layer: Any) -> bool:
    return sum(map(np.size, getattr(layer, "params", []))) > MANY_WEIGHTS


class Trials:
    """Each `check_` method raises CheckFailed. What could not be tested collects in `notes`."""

    def __init__(
        self, layer: Any, inputs: list[Any], rng: np.random.Generator, needs_dx: bool
    ) -> None:
        self.layer, self.rng, self.needs_dx = layer, rng, needs_dx
        self.choose = Chooser(layer, inputs, rng)
        self.notes = self.choose.notes
        self.compared: dict[str, list[bool]] = {}  # whether each trial could judge a gradient
        self.larger: dict[int, int] = {}  # {0: a larger batch size}, once one has passed
        self.lengths: dict[int, int] = {}  # for the other axes, another length that has passed
        self.is_large = has_many_weights(layer)

    def check_gradients(self) -> None:
        if self.is_large and self._passes_all_in_one():
            self.notes.append(say.LARGE_LAYER)
        else:
            self.is_large = False
            self._given()
            self._passes(self.choose.trial())
            self._shapes()
            check_examples_apart(self.choose, self.larger)
            self._values()
            self._weights_above_one()
            self._second_batch()
            check_forward_forgets(self.choose)
            self._extra_axis()
            self._labels()
            self._settings()
            self._training_off()
        for name in [name for name, judged in self.compared.items() if np.mean(judged) < 0.5]:
            raise CheckFailed(say.NO_NUMERICAL_GRADIENT.format(array=name))

    def check_upstream(self) -> None:
        """What training does not notice: a loss that ignores dout, and a dx that is reused."""
        if not self.choose.out_shape and not self.is_large:
            self._run(replace(self.choose.given, dout_size=1.5))
        with probing(self.layer, self.choose.given) as probe:
            probe.dout = np.ones(self.choose.out_shape)[()]
            self.notes += check_dx_is_new(probe)

    def check_overflow(self) -> None:
        check_overflow(self.choose, self.larger)

    def _run(self, trial: Trial) -> None:
        probe, targets = check_trial(self.layer, trial, self.rng, self.needs_dx)
        for target in targets:
            judged = not target.cells.size or bool(np.isfinite(target.estimate.value).any())
            self.compared.setdefault(target.name, []).append(judged)
        if probe.restore and say.CARRIES_STATE not in self.notes:
            self.notes.append(say.CARRIES_STATE)

    def _passes(self, trial: Trial) -> bool:
        """False if forward does not take it. A wrong backward raises."""
        with suppress(ForwardFailed):
            self._run(trial)
            return True
        return False

    def _failure(self, trial: Trial) -> CheckFailed | None:
        return failure_of(self._run, trial)

    def _passes_all_in_one(self) -> bool:
        """New weights, values and dout, in a larger second batch. Only a pass is conclusive."""
        axes = {0: self._unlike_length()} if self.choose.shape else {}
        earlier = [self.choose.given.inputs]
        trial = self.choose.trial(axes=axes, earlier=earlier, dout_size=1.5)
        return not self._failure(trial)

    def _given(self) -> None:
        if not (failure := self._failure(self.choose.given)):
            return
        x = self.choose.given.inputs[0]
        if failure.slip is None and is_floats(x) and 100 < largest([x]) < np.inf:
            if not self._failure(self.choose.trial()):
                check_examples_apart(self.choose, {})
                self.check_overflow()
                failure.slip = "overflow" if failure.finding == say.NOT_FINITE else None
        elif failure.slip is None and failure.verdicts and self._equal_axes(0):
            unequal = self._failure(self._resized({0: len(x) + 1}))
            failure.slip = "wrong axis" if isinstance(unequal, BackwardFailed) else None
        raise failure from failure.__cause__

    def _shapes(self) -> None:
        shape = list(self.choose.shape)
        if not shape:
            return
        for length in (self._unlike_length(), 2 * shape[0]):
            if self._passes_resized(0, length):
                self.larger = {0: length}
                self._passes(self._resized({0: 1}, singular=True))
                break
        else:
            self.notes.append(say.ONE_BATCH_SIZE)
        for axis, length in list(enumerate(shape))[1:]:
            if length == 1 or not self._is_told(length):
                # A multiple, for a layer that halves it; then odd for even, and even for odd.
                for other in (3 * length, length - 1 if length > 2 else length + 3):
                    if self._passes_resized(axis, other):
                        self.lengths[axis] = other

    def _unlike_length(self) -> int:
        """Longer than the batch, and unlike every axis of the input and the weights."""
        taken = {*self.choose.shape, *(n for W in self.layer.params for n in W.shape)}
        return next(n for n in range(max(self.choose.shape[0] + 1, 3), 10**9) if n not in taken)

    def _passes_resized(self, axis: int, length: int) -> bool:
        if not self.choose.can_resize(axis):
            return False
        trial = self._resized({axis: length})
        failure = self._failure(trial)
        if failure is None or isinstance(failure, ForwardFailed):
            return failure is None
        equal = self._equal_axes(axis)
        together = [dict.fromkeys([axis, *more], length) for more in [*zip(equal), equal] if more]
        if any(not self._failure(self._resized(axes)) for axes in together):
            failure.slip = "wrong axis"
        elif isinstance(failure, BackwardFailed) and (axis or self._has_one_batch_size(trial)):
            return False
        elif equal:
            failure.add(say.EQUAL_AXES)
        raise failure from failure.__cause__

    def _resized(self, axes: dict[int, int], **options: Any) -> Trial:
        given = self.choose.shape
        shape = tuple(axes.get(axis, length) for axis, length in enumerate(given))
        found = say.OTHER_SHAPE.format(shape=shape, given=given)
        return self.choose.trial(found, axes=axes, **options)

    def _equal_axes(self, axis: int) -> list[int]:
        shape = self.choose.shape
        return [i for i, length in enumerate(shape) if i != axis and length == shape[axis]]

    def _is_told(self, length: int) -> bool:
        """Whether the layer holds this length, or 1 over it, as a setting."""
        numbers = [x for x in reachable(self.layer) if isinstance(x, int | float | np.integer)]
        return length in numbers or 1 / length in numbers

    def _has_one_batch_size(self, trial: Trial) -> bool:
        """Backward refuses another batch size. Was the layer made for the given one?"""
        N, out_shape = self.choose.shape[0], self.choose.out_shape
        with probing(self.layer, trial) as probe:
            if out_shape and probe.output().shape[:1] == out_shape[:1] == (N,):
                return True  # forward did not follow the batch either
        weights = {id(array) for array in [*self.layer.params, *self.layer.grads]}
        held = [x for x in reachable(self.layer) if is_floats(x) and id(x) not in weights]
        return N > 1 and (
            self._is_told(N) or any(N in x.shape for x in [*held, *self.layer.params])
        )

    def _values(self) -> None:
        choose, axes = self.choose, dict(self.larger)
        if not choose.drawn:  # with ids for input, only the weights can make values large
            self._passes(choose.trial(say.LARGE_WEIGHTS, gain=4, saturated=True, singular=True))
            return
        count = math.prod(choose.shape)
        if axes:
            axes[0] *= math.ceil(ENOUGH * choose.shape[0] / count / axes[0])
            axes = axes if choose.takes(choose.trial(axes=axes)) else {}
        repeats = 1 if axes or count >= ENOUGH else 4
        for (low, high), options in RANGES.items():
            found = say.OTHER_RANGE.format(low=low, high=high)
            # Our large weights on top of large inputs can give scores whose softmax is exactly 0.
            for gain in dict.fromkeys([options.get("gain", 1), 1]):
                chosen: dict[str, Any] = options | {"gain": gain}
                trials = [choose.trial(found, (low, high), axes, **chosen) for _ in range(repeats)]
                if sum(map(self._passes, trials)):
                    break
            else:
                self.notes.append(say.RANGE_REFUSED.format(low=low, high=high))

        def three_values(x: Any) -> Any:
            return self.rng.choice([-0.61, 0.37, 0.83], np.shape(x), p=[0.25, 0.25, 0.5])

        def some_zeros(x: Any) -> Any:
            # Two only: more would be ties, or a whole example of zeros.
            return np.where(np.abs(x) <= np.sort(np.abs(x), None)[:2].max(initial=0), 0, x)

        for _ in range(repeats):
            with suppress(ForwardFailed):
                trial = choose.changed(choose.trial(say.WITH_TIES, axes=axes), three_values)
                check_ties(self.layer, trial, self.rng)
        if not choose.positive:
            self._passes(choose.changed(choose.trial(say.NEGATIVE_VALUES), lambda x: -np.abs(x)))
            trial = choose.trial(say.WITH_ZEROS, axes=self.larger)
            self._passes(choose.changed(trial, some_zeros))

    def _weights_above_one(self) -> None:
        """Gains and slopes only: matrices that large would saturate the layer."""
        trial = self.choose.trial(say.WEIGHTS_ABOVE_ONE, saturated=True, singular=True)
        if trial.weights and any(np.squeeze(W).ndim < 2 for W in trial.weights):
            weights = [4 * np.abs(W) if np.squeeze(W).ndim < 2 else W for W in trial.weights]
            self._passes(replace(trial, weights=weights))

    def _extra_axis(self) -> None:
        """A layer may be for one number of axes. But it may not then be wrong in silence."""
        if len(self.choose.shape) > 1 and 0 in self.choose.drawn:
            trial, is_more_examples = stacked(self.choose, self._unlike_length())
            if failure := self._failure(trial):
                refused = failure.__cause__ or isinstance(failure, ForwardFailed)
                if is_more_examples and not refused:
                    raise failure
                self.notes.append(say.FIXED_AXES.format(count=len(self.choose.shape)))

    def _labels(self) -> None:
        choose = self.choose
        is_loss = not choose.out_shape and len(choose.given.inputs) == 2 and 1 not in choose.drawn
        if is_loss and not sum(map(self._passes, other_labels(choose, self.larger))):
            self.notes.append(say.GIVEN_LABELS)

    def _settings(self) -> None:
        untested, trial = float_settings(self.layer), self.choose.trial()

        def output(layer: Any) -> Any:
            with suppress(Exception), probing(layer, trial) as probe:
                return probe.output()

        def failure_in(layer: Any, found: str) -> CheckFailed | None:
            changed = replace(trial, found=found)
            return failure_of(check_trial, layer, changed, self.rng, self.needs_dx)

        for name, value, same, other in with_other_settings(self.layer):
            found = say.OTHER_SETTING.format(name=name, value=value)
            if (before := output(same)) is None or (after := output(other)) is None:
                continue
            # A setting that forward does not use, such as a limit on gradients, is backward's own.
            if not np.array_equal(before, after) and (failure := failure_in(other, found)):
                if isinstance(failure, ForwardFailed) or failure_in(same, found):
                    continue
                raise failure from failure.__cause__
            untested = {n: x for n, x in untested.items() if x == float_settings(other).get(n)}
        self.notes += [say.SETTING_KEPT.format(name=name) for name in untested]

    def _second_batch(self) -> None:
        orders: list[tuple[dict[int, int], dict[int, int]]] = [({}, {})]
        orders += [(self.larger, {})] if self.larger else []
        for axis, length in self.lengths.items():
            orders += [({axis: length}, {}), ({}, {axis: length})]
        for first, second in orders:
            trial = self.choose.trial(axes=second, alike=True, singular=True)
            earlier = [self.choose.trial(axes=first).inputs]
            failure = self._failure(replace(trial, found=say.SECOND_BATCH, earlier=earlier))
            if failure and not isinstance(failure, ForwardFailed) and self._passes(trial):
                failure.slip = "piling up" if self._zeroing_helps(trial, earlier) else "first batch"
                raise failure from failure.__cause__

    def _zeroing_helps(self, trial: Trial, earlier: list[list[Any]]) -> bool:
        with probing(self.layer, replace(trial, earlier=earlier)) as probe:
            for grad in filter(is_floats, probe.layer.grads):
                grad[...] = 0
        return not failure_of(check_trial, probe.layer, trial, self.rng, self.needs_dx)

    def _training_off(self) -> None:
        if any(getattr(part, "training", False) is True for part in walk(self.layer)):
            with evaluating(clone(self.layer)) as twin:
                if failure_of(check_trial, twin, self.choose.trial(), self.rng, self.needs_dx):
                    self.notes.append(say.TRAINING_ONLY)
