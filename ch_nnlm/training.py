"""The main job: train the network, count the n-gram, and mix the two."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ch_nnlm import resume as state
from ch_nnlm.decay import DecayingAdam
from ch_nnlm.mixture import Mixture
from ch_nnlm.neural_model import NeuralModel
from ch_nnlm.run import Run
from ch_nnlm.settings import Settings
from common.arrays import Array
from common.batches import Batches
from common.errors import NextwordError
from common.files import PathLike
from common.gradients import distinct
from common.layers.base import walk
from common.run_folder import MODEL, RESUME, claim_folder
from common.stopping import BestWeights
from common.text import Corpus, Windows
from common.trainer import Trainer, linear_decay

PASSAGE = 16  # neighbouring words that train together when the context is long


def train_nnlm(
    corpus: Corpus,
    settings: Settings | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    verbose: bool = True,
) -> tuple[Run, Trainer]:
    """Train on `corpus.train`; choose the epoch and the mixing weight on `corpus.valid`.

    With `out`, each epoch is saved there, and `resume=True` goes on from the last one saved.
    """
    if len(corpus.valid) == 0:
        raise NextwordError("training needs validation text: load the corpus with split=True")
    settings = (settings or Settings()).suited_to(corpus)
    assert settings.epochs and settings.weight_decay is not None
    network = settings.build(len(corpus.vocab), corpus.counts)
    model = NeuralModel(network, corpus.vocab, settings.cross_sentences)
    ngram = {"smoothing": "kneser-ney", "order": settings.order}
    sentences = corpus.options["sentences"]
    run = Run(corpus.vocab, corpus.train, sentences, ngram, settings, built={"nnlm": model})
    optimizer = DecayingAdam(settings.lr, settings.weight_decay)
    trainer = Trainer(network, optimizer, rng=settings.seed, verbose=verbose)
    best = BestWeights(distinct(network.params), settings.patience)

    folder: Path | None = None
    if resume:
        folder = state.find_unfinished(out)
        state.load_state(folder, corpus, settings, trainer, best)
    elif out is not None:
        folder = claim_folder(out, "nnlm")
        state.save_state(folder, corpus, settings, trainer, best)

    def after_epoch() -> bool:
        with np.errstate(all="ignore"):
            perplexity = model.perplexity(corpus.valid)
        if not perplexity < 1e6 * len(corpus.vocab):
            raise trainer.diverged("the validation perplexity exploded at the end", finished=True)
        trainer.history["valid_loss"].append(math.log(perplexity))
        trainer.history["valid_perplexity"].append(perplexity)
        best.offer(math.log(perplexity))
        if folder:
            if best.waited == 0:
                run.save(folder / MODEL)
            state.save_state(folder, corpus, settings, trainer, best)
        return best.exhausted

    examples = training_batches(model, corpus.train, settings)

    def batches(rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        for layer in walk(network):  # all of an epoch's randomness follows from (seed, epoch)
            if hasattr(layer, "rng"):
                layer.rng = rng
        return examples(rng)

    try:
        if not best.exhausted:
            trainer.run(
                batches,
                settings.epochs,
                after_epoch,
                steps=len(examples),
                max_grad=settings.max_grad or None,
                schedule=linear_decay,
            )
    except NextwordError:
        if folder and not (folder / MODEL).exists():  # nothing to keep: leave it free for a retry
            (folder / RESUME).unlink()
        raise
    best.restore()
    run.mixture_weight = Mixture(model, run.ngram_model).fit(corpus.valid).weight
    if folder:
        run.save(folder / MODEL)
    return run, trainer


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


def training_batches(model: NeuralModel, ids: Array, settings: Settings) -> Batches:
    assert settings.batch_size
    if settings.network == "fading" and settings.cross_sentences:
        return Passages(ids, settings.context_size, settings.batch_size)
    return Batches(model.windows(ids), ids, settings.batch_size)
