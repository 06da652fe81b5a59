"""Checks for homework. They need no reference solution: a layer's own forward is the oracle."""

from common.check.checks import check_layer, check_model
from common.check.exercises import expect, verdict
from common.check.tracing import trace
from common.check.verdicts import CheckFailed

__all__ = ["CheckFailed", "check_layer", "check_model", "expect", "trace", "verdict"]
