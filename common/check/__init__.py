"""Checks for homework. They need no reference solution: a layer's own forward is the oracle."""

from common.check.checks import check_layer, check_model
from common.check.exercises import expect, verdict
from common.check.language import set_language
from common.check.language_models import check_language_model
from common.check.optimizers import check_optimizer
from common.check.tracing import trace
from common.check.verdicts import CheckFailed

__all__ = [
    "CheckFailed",
    "check_language_model",
    "check_layer",
    "check_model",
    "check_optimizer",
    "expect",
    "set_language",
    "trace",
    "verdict",
]
