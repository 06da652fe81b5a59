"""Neighbouring words share nearly all their context, so a network may read them as one passage."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from common.numeric.arrays import Array

PASSAGE = 32  # words that share their look-ups


def features_of(network: Any, contexts: Array) -> Array:
    """`network.features(contexts)`; by passages, if each context is the last moved on by a word."""
    N, T = contexts.shape
    can = N >= PASSAGE and getattr(network, "reads_passages", False)
    if not (can and np.array_equal(contexts[1:, :-1], contexts[:-1, 1:])):
        return network.features(contexts)
    text = np.pad(np.append(contexts[0], contexts[1:, -1]), (0, -N % PASSAGE))
    return network.features(sliding_window_view(text, T + PASSAGE - 1)[::PASSAGE])[:N]
