"""The mini-batches that a language model trains on."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ch_nnlm.models.neural_model import NeuralModel
from ch_nnlm.models.passages import PASSAGE
from ch_nnlm.pipeline.noising import Noising
from common.numeric.arrays import Array
from common.text import Windows
from common.text.windows import own_sentence
from common.training.batches import Batches

# A prompt has no earlier sentences. Unless some examples have none either, a model whose context
# crosses sentences would take every prompt for the first line of its training text.
FRESH_STARTS = 0.03


class TrainingBatches:
    """Contexts and their targets; or passages, for a network that sets `reads_passages`."""

    def __init__(self, model: NeuralModel, ids: Array, batch_size: int, noising: float = 0) -> None:
        self.noising = Noising(ids, len(model.vocab), noising) if noising else None
        self.context_size, self.cross_sentences = model.network.context_size, model.cross_sentences
        self.examples = Batches(model.windows(ids), ids, batch_size)
        if self.cross_sentences and getattr(model.network, "reads_passages", False):
            self.examples = Passages(ids, self.context_size, batch_size)

    def __len__(self) -> int:
        return len(self.examples)

    def __call__(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        for x, t in self.examples(rng):
            if self.cross_sentences:
                fresh = rng.random(len(x)) < FRESH_STARTS, slice(self.context_size)
                x[fresh] = own_sentence(x[fresh])
            yield self.noising(x, t, rng) if self.noising else (x, t)


class Passages(Batches):
    """Batches of short passages: x (N, T + PASSAGE - 1) and t (N, PASSAGE).

    Each epoch cuts the text at other places. The passages at its two ends may overlap the next.
    """

    def __init__(self, ids: Array, context_size: int, batch_size: int) -> None:
        self.ids, self.length = ids, min(PASSAGE, len(ids))
        self.windows = Windows(ids, context_size + self.length - 1, cross_sentences=True)
        starts = np.arange(0, len(ids) + self.length - 1, self.length)
        super().__init__(starts, starts, max(1, batch_size // self.length))

    def __call__(self, rng: np.random.Generator | None = None) -> Iterator[tuple[Array, Array]]:
        shift = 0 if rng is None else rng.integers(self.length)
        for starts, _ in super().__call__(rng):
            starts = np.clip(starts - shift, 0, len(self.ids) - self.length)
            places = starts[:, None] + np.arange(self.length)
            yield self.windows[places[:, -1]], self.ids[places]
