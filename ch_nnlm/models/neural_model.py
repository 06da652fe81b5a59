"""A trained network, behind the interface that every language model shares."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ch_nnlm.models.network import Network, require_network, require_scores
from ch_nnlm.models.sequence_network import SequenceNetwork
from ch_nnlm.models.sequences import Reading
from common.base.arrays import Array
from common.base.threads import one_blas_thread
from common.functions import log_softmax, softmax
from common.language_model import LanguageModel
from common.layers.base import not_training, walk
from common.layers.fast.fused_softmax import FusedSoftmax, stack_bias
from common.text import BOS, Vocabulary, Windows
from common.text.windows import last_context

SCORES_AT_ONCE = 2**22  # 16 MB, however long the text is
TOKENS_AT_ONCE = 2**15  # whose sequences are sorted by length, and whose features are held
NEVER = -1e30  # the score of `<s>`; a true -inf could turn to NaN inside a matrix product
ADD_FEATURES = "give the network a method features(contexts) that returns its last hidden layer"


class NeuralModel(LanguageModel):
    """Takes any network with `context_size` and `predict(contexts)`, which gives scores (logits).

    It always uses the exact softmax, without dropout, over every word but `<s>`.
    """

    def __init__(self, network: Network, vocab: Vocabulary, cross_sentences: bool = False) -> None:
        require_network(network)
        self.network, self.vocab, self.cross_sentences = network, vocab, cross_sentences
        self._parts = list(walk(network))
        self.check_scores()

    def check_scores(self) -> None:
        with not_training(self._parts):
            require_scores(self.network, len(self.vocab))

    @property
    def sees_a_window(self) -> bool:
        """Whether every prediction sees T ids. If not, T is the most, and sequences.py decides."""
        network = self.network
        return (
            not isinstance(network, SequenceNetwork) or network.lead_in == network.context_size - 1
        )

    def context(self, history: ArrayLike) -> list[int]:
        """The ids that the network is given to predict the token after `history`."""
        history, network = np.asarray(history, int), self.network
        if self.sees_a_window:
            return last_context(history, network.context_size, self.cross_sentences)
        assert isinstance(network, SequenceNetwork)
        return Reading(network, np.append(history, BOS), self.cross_sentences).context(len(history))

    def windows(self, ids: Array) -> Windows:
        return Windows(self.checked(ids), self.network.context_size, self.cross_sentences)

    def scores(self, contexts: ArrayLike) -> Array:
        with not_training(self._parts):
            return without_bos(self.network.predict(np.asarray(contexts)))

    def features(self, contexts: Array) -> Array:
        """The last hidden layer, (N, H). If the network has no `features`, H is 0."""
        features = getattr(self.network, "features", None)
        if not callable(features):
            return np.empty((len(contexts), 0))
        with not_training(self._parts):
            return np.reshape(features(contexts), (len(contexts), -1))

    def has_hidden_layer(self) -> bool:
        return self.features(np.full((1, self.network.context_size), BOS)).size > 0

    def read(self, ids: Array, size: int, first: int = 0) -> Iterator[tuple[slice, Array]]:
        """A text from position `first` on, in blocks of up to `size` tokens.

        Each comes with the features that its tokens are predicted from, (tokens, H).
        """
        if not isinstance(self.network, SequenceNetwork):
            windows = self.windows(ids)
            for block in blocks(first, len(ids), size):
                yield block, self.features(windows[block])
            return
        reading = Reading(self.network, self.checked(ids), self.cross_sentences)
        for part in blocks(first, len(ids), TOKENS_AT_ONCE):
            with not_training(self._parts):
                h = reading.features(part)
            for block in blocks(part.start, part.stop, size):
                yield block, h[block.start - part.start : block.stop - part.start]

    def next_probs(self, history: Array) -> Array:
        return softmax(self.scores([self.context(history)])[0])

    def log_probs(self, ids: Array) -> Array:
        ids = self.checked(ids)
        result, score = np.empty(len(ids)), self._scorer_of_features(ids)
        size = min(1024, max(128, SCORES_AT_ONCE // len(self.vocab)))
        if score is None:
            for block in blocks(0, len(ids), size):
                result[block] = self._by_predict(ids, block)
            return result
        # The fused softmax has a second thread of its own, which also takes half of the exps.
        with one_blas_thread() if len(ids) > size else nullcontext():
            for block, h in self.read(ids, size):
                result[block] = score(h, ids[block])
        return result

    def read_and_score(self, ids: Array, size: int) -> Iterator[tuple[slice, Array, Array]]:
        """`read`, with each block's log-probabilities too, from the same features if it can."""
        score = self._scorer_of_features(ids)
        with one_blas_thread() if len(ids) > size else nullcontext():
            for block, h in self.read(ids, size):
                yield block, h, score(h, ids[block]) if score else self._by_predict(ids, block)

    def _by_predict(self, ids: Array, block: slice) -> Array:
        """The log-probabilities of some tokens of a text, each from its own context."""
        if self.sees_a_window:
            windows = Windows(ids, self.network.context_size, self.cross_sentences)
            scores = self.scores(windows[block])
        else:
            assert isinstance(self.network, SequenceNetwork)
            context = Reading(self.network, ids[: block.stop], self.cross_sentences).context
            scores = np.vstack([self.scores([context(i)]) for i in range(block.start, block.stop)])
        return of_targets(scores, ids[block])

    def _scorer_of_features(self, ids: Array) -> Callable[[Array, Array], Array] | None:
        """A quicker way, from features and targets, if the `loss_layer` has the output weights."""
        loss_layer: Any = getattr(self.network, "loss_layer", None)
        if len(ids) == 0 or not hasattr(loss_layer, "predict") or not self.has_hidden_layer():
            return None
        if hasattr(loss_layer, "affine"):
            kernel, Wb = FusedSoftmax(), stack_bias(*loss_layer.affine)
            Wb[-1, BOS] = NEVER

            def score(h: Array, targets: Array) -> Array:
                return -kernel.forward(h, Wb, targets)

        elif isinstance(self.network, SequenceNetwork):

            def score(h: Array, targets: Array) -> Array:
                with not_training(self._parts):
                    return of_targets(without_bos(loss_layer.predict(h)), targets)

        else:
            return None
        # A subclass may have changed `predict`, and `predict` is the definition.
        sample = ids[:4]
        block, h = next(self.read(sample, len(sample)))
        wanted = self._by_predict(sample, block)
        return score if np.allclose(score(h, sample), wanted, 1e-4, 1e-4, equal_nan=True) else None


def without_bos(scores: Array) -> Array:
    scores = np.array(scores)
    scores[:, BOS] = NEVER
    return scores


def of_targets(scores: Array, targets: Array) -> Array:
    """Each row's log-probability of its target."""
    return log_softmax(scores)[np.arange(len(targets)), targets]


def blocks(start: int, stop: int, size: int) -> Iterator[slice]:
    return (slice(i, min(i + size, stop)) for i in range(start, stop, size))
