"""The checks of a layer and of a model."""

import inspect
from typing import Any

import numpy as np

from common.check import messages as say
from common.check.locating import Whole
from common.check.probe import takes_dout
from common.check.trials import Trials
from common.check.unlisted import check_unlisted
from common.check.verdicts import About, CheckFailed, Report
from common.errors import NextwordError


def check_layer(layer: Any, *inputs: Any, rng: int | np.random.Generator = 0) -> Report:
    """Compare a layer's backward with the numerical gradient of its own `forward(*inputs)`.

    The checker then tries inputs and weights of its own. A mistake raises CheckFailed, which says
    what is wrong. The layer is left as it was.

    >>> from common.layers import Tanh
    >>> check_layer(Tanh(), np.array([0.5, -1.0]))
    Tanh passes: backward agrees with the numerical gradient for dx.
    """
    __tracebackhide__ = True  # pytest then shows the learner's line, not ours
    if not inputs:
        raise NextwordError(say.NO_INPUT)
    with About(type(layer).__name__):
        whole = Whole(layer, inputs, _own_generator(rng), needs_dx=True)
        if not takes_dout(layer):
            raise CheckFailed(say.DOUT_MISSING)
        _check(whole)
    return _report(whole)


def check_model(model: Any, x: Any, t: Any, *, rng: int | np.random.Generator = 0) -> Report:
    """`check_layer` for a model, with a verdict for each weight and the place of any mistake."""
    __tracebackhide__ = True
    with About(type(model).__name__):
        whole = Whole(model, (x, t), _own_generator(rng), needs_dx=False)
        try:
            _check(whole)
        except CheckFailed as failure:
            raise failure.add(whole.verdicts(failure)) from failure.__cause__
        if any(
            p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
            for p in inspect.signature(model.backward).parameters.values()
        ):
            raise CheckFailed(say.DOUT_NEEDS_DEFAULT)
    return _report(whole, whole.verdicts())


def _check(whole: Whole) -> None:
    """The gravest kind of mistake is looked for first."""
    whole.check(Trials.check_gradients)
    whole.trials.notes += check_unlisted(whole.trials.choose)
    whole.check(Trials.check_overflow)
    whole.check(Trials.check_upstream)


def _report(whole: Whole, table: str = "") -> Report:
    layer = whole.trials.layer
    lead = say.PASSES.format(name=type(layer).__name__, arrays=", ".join(whole.trials.compared))
    return Report("\n".join(filter(None, [lead, table, *whole.notes()])))


def _own_generator(rng: int | np.random.Generator) -> np.random.Generator:
    """Not the caller's generator itself, which is rewound if the layer draws from it too."""
    return np.random.default_rng(np.random.default_rng(rng).integers(2**63))
