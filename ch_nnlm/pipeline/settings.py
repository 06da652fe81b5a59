"""The choices in training a network, and the rules that fill them in from a corpus."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ch_nnlm.models.cache import MAX_SIZE
from ch_nnlm.models.fading_nnlm import DECAY_RATES
from ch_nnlm.ngrams.tables import MAX_ORDER
from common.app.settings import Condition, check_settings, fill_in, setting
from common.text import Corpus

# These have fixed defaults, but also take None. `with_defaults` then fills them in.
LEFT_TO_RULES = "context_size", "embed_size", "hidden_size", "cross_sentences", "lr"
SEQUENCE_NETWORKS = "lstm", "transformer"
STRONG_NETWORKS = "deep", *SEQUENCE_NETWORKS  # these share their rules against overfitting
ALPHABET = 500  # a smaller vocabulary is one of letters, rather than of syllables or words
SAMPLING_PAYS = 1.5  # once the vocabulary is this many times the samples and targets of a batch

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "bengio": {  # the shape of MLP9 in Bengio et al. (2003)
        "context_size": 4,
        "embed_size": 30,
        "hidden_size": 100,
        "cross_sentences": None,  # yes, unless the lines are independent
        "dropout": 0.05,
        "samples": 1024,
        "lr": 0.005,
        "weight_decay": 0.1,
        "epochs": 8,
    },
    "best": {"network": "deep", "direct": True} | dict.fromkeys(LEFT_TO_RULES),
    "lstm": dict.fromkeys(LEFT_TO_RULES) | {"network": "lstm", "lr": 0.008},
    "transformer": dict.fromkeys(LEFT_TO_RULES) | {"network": "transformer", "lr": 0.004},
}


# What a setting `needs`. Beside the settings, a job has the facts that `train_nnlm` gives it.


def networks(*names: str) -> Condition:
    """It shapes these built-in networks. Whether it shapes a learner's own, nobody can tell."""
    return Condition(
        lambda job: None if job.own_network else job.network in names,
        "it is for " + " or ".join(f"`network={name!r}`" for name in names),
    )


PLAIN, DEEP = networks("plain"), networks("deep")
STRONG = networks(*STRONG_NETWORKS)
BUILT = Condition(lambda job: None if job.own_network else True, "")  # any built-in network
OURS = Condition(lambda job: not job.own_network, "a network of your own starts as you built it")
TABLE = Condition(lambda job: job.has_table, "the network has no table with a row for each word")
ADAM = Condition(lambda job: not job.own_optimizer, "the `optimizer` that you gave has its own")
SAMPLED = Condition(
    lambda job: None if job.own_network else job.softmax == "sampled",
    "this run has the exact softmax. Add `softmax='sampled'`",
)
FITS = Condition(
    lambda job: None if job.own_network else (job.recent or 0) <= job.context_size,
    "it is more than `context_size`",
)
VOTES = Condition(lambda job: job.cache != 1, "the last token has no vote, so it needs 2 or more")
_A_LIST = "the lines are independent items. If your text is no list, use `split='mixed'`"
RELATED_CONTEXT = Condition(
    lambda job: not (job.cross_sentences and job.independent_lines), _A_LIST
)
RELATED_VOTES = Condition(lambda job: not (job.cache and job.independent_lines), _A_LIST)


@dataclass(frozen=True)
class Settings:
    """Each is also a flag of `ch_nnlm.train`. None means that the corpus decides."""

    network: str = setting(
        "plain",
        "plain is NNLM, and deep is FadingNNLM",
        choices=("plain", *STRONG_NETWORKS),
        saved_only=("fading",),
    )
    context_size: int = setting(4, "words that the network looks back", high=1000, needs=[BUILT])
    embed_size: int = setting(96, "numbers in a word's vector", high=10_000, needs=[BUILT])
    hidden_size: int = setting(192, "units in the hidden layer", high=100_000, needs=[BUILT])
    recent: int | None = setting(
        None, "words that keep their own place", int, high=1000, needs=[DEEP, FITS]
    )
    blocks: int | None = setting(
        None, "residual blocks", int, low=0, high=100, needs=[networks("deep", "transformer")]
    )
    direct: bool = setting(
        False,
        "connect the word vectors straight to the output too",
        needs=[networks("plain", "deep")],
    )
    tied: bool = setting(False, "plain: use the word vectors as the output weights", needs=[PLAIN])
    cross_sentences: bool = setting(
        False, "let the context run on across sentence ends", needs=[RELATED_CONTEXT]
    )
    dropout: float | None = setting(
        None, "fraction dropped in training", float, low=0, high=0.99, needs=[BUILT]
    )
    input_dropout: float | None = setting(
        None, "dropout of the first layer's input", float, low=0, high=0.99, needs=[STRONG]
    )
    word_dropout: float | None = setting(
        None, "dropout of whole words", float, low=0, high=0.99, needs=[STRONG]
    )
    penalty: float | None = setting(
        None, "on the last hidden vector's mean square", float, low=0, needs=[STRONG]
    )
    noising: float | None = setting(
        None, "swap words in training at up to this rate, as Kneser-Ney would", float, low=0, high=1
    )
    softmax: str | None = setting(
        None, "for training", str, choices=("exact", "sampled"), needs=[BUILT]
    )
    samples: int = setting(
        512, "words that sampled softmax draws for a batch", high=10**6, needs=[SAMPLED]
    )
    epochs: int | None = setting(None, "passes over the training text", int)
    batch_size: int | None = setting(None, "words in a step", int)
    lr: float = setting(
        0.006, "Adam's first learning rate, which falls to zero", low=0, needs=[ADAM]
    )
    weight_decay: float | None = setting(
        None, "shrinks the matrices, as in AdamW", float, low=0, needs=[ADAM]
    )
    table_decay: float | None = setting(
        None, "the same, for the embedding table", float, low=0, needs=[TABLE, ADAM]
    )
    init_counts: bool | None = setting(
        None, "start a built-in network from counts and SVD", bool, needs=[OURS]
    )
    max_grad: float = setting(0.0, "clip the gradient to this norm; 0 does not clip", low=0)
    patience: int | None = setting(None, "stop after this many epochs without gain", int)
    order: int = setting(5, "of the Kneser-Ney model to compare and mix with", high=MAX_ORDER)
    cache: int = setting(
        2000,
        "tokens that the cache looks back; 0 is no cache",
        low=0,
        high=MAX_SIZE,
        needs=[VOTES, RELATED_VOTES],
    )
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self, may_be_none=LEFT_TO_RULES)


def decay_rates(settings: Settings) -> Sequence[float]:
    """A rate r reaches about 1 / (1 - r) tokens back. The deep network has those that fit."""
    if settings.network == "fading":
        return DECAY_RATES
    return [0.6, *(r for r in (0.85, 0.96, 0.993) if 1 / (1 - r) <= settings.context_size)]


def with_defaults(corpus: Corpus, settings: Settings) -> Settings:
    """These settings with the unset ones filled in. docs/scripts.md says why."""
    V, tokens, by_char = len(corpus.vocab), len(corpus.train), corpus.vocab.tokens == "char"
    batch = settings.batch_size or min(1024, max(16, 2 ** (tokens // 64).bit_length() // 2))
    sampling_pays = SAMPLING_PAYS * (settings.samples + min(batch, tokens)) < V
    budget, fewest, most = 6e6, 2, 32 if by_char else 12  # tokens to train on, and epochs
    if settings.network == "deep":
        budget, most = 12e6 if by_char else 13e6, 32
    elif settings.network in SEQUENCE_NETWORKS:
        budget, fewest, most = (7e6 if V < ALPHABET else 13e6) if by_char else 20e6, 1, 32
    epochs = settings.epochs or min(most, max(fewest, round(budget / tokens)))
    settings = fill_in(
        settings,
        batch_size=batch,
        epochs=epochs,
        # The learning rate falls, and most of the gain comes late.
        patience=max(3, epochs // 2),
        softmax="sampled" if sampling_pays else "exact",
        # A short run must hurry, but at 0.011 the first steps can throw a wide network off.
        lr=round(min(0.008, max(0.005, 0.016 / math.sqrt(epochs))), 4),
    )
    settings = _with_sizes(corpus, settings, short=epochs <= 3 and epochs * tokens < 4e6)
    # At the first learning rate, an epoch of decay d shrinks a weight by exp(-d * lr * steps).
    lr_times_steps = settings.lr * math.ceil(tokens / batch)
    if settings.network in STRONG_NETWORKS:
        return _with_regularisation(settings, V, tokens, by_char, lr_times_steps)
    decay = min(0.4, max(0.04, 5000 / tokens)) if by_char else 0.4  # characters underfit sooner
    return fill_in(
        settings,
        # The fewer tokens there are for each word, the sooner a network overfits.
        dropout=round(min(0.5, 10 * V / tokens), 2),
        weight_decay=round(decay / max(1, lr_times_steps), 4),
    )


def _with_sizes(corpus: Corpus, settings: Settings, short: bool) -> Settings:
    """A short run has no time to make use of a large network."""
    settings = fill_in(settings, cross_sentences=not corpus.independent_lines)
    if settings.network in SEQUENCE_NETWORKS:
        return _with_sequence_sizes(corpus, settings, short)
    settings = fill_in(
        settings,
        context_size=(64 if short else 200) if settings.cross_sentences else 16,
        embed_size=64 if len(corpus.vocab) < ALPHABET else 96 if short else 128,
        hidden_size=128 if short else 384 if corpus.vocab.tokens == "char" else 352,
    )
    if settings.network != "deep":
        return settings
    if corpus.vocab.tokens == "char":  # a letter says less than a Korean syllable
        recent = 6 if len(corpus.vocab) < ALPHABET else 4
        return fill_in(settings, recent=min(recent, settings.context_size), blocks=2)
    return fill_in(settings, recent=min(3, settings.context_size), blocks=1, init_counts=True)


def _with_sequence_sizes(corpus: Corpus, settings: Settings, short: bool) -> Settings:
    alphabet = len(corpus.vocab) < ALPHABET
    settings = fill_in(
        settings, embed_size=64 if alphabet else 128, init_counts=corpus.vocab.tokens != "char"
    )
    if settings.network == "lstm":
        return fill_in(settings, context_size=128, hidden_size=256 if short or alphabet else 384)
    return fill_in(settings, context_size=64, hidden_size=256, blocks=2 if short else 3)


def _with_regularisation(
    settings: Settings, V: int, tokens: int, by_char: bool, lr_times_steps: float
) -> Settings:
    """A network overfits if it has many weights for each token, and sees each token often."""
    assert settings.epochs
    weights = V * settings.embed_size + 900_000  # the table, and about the rest
    repeats = min(1, (settings.epochs - 1) / 10)
    noise = min(0.9 if by_char else 0.6, 0.245 * math.log2(1 + weights / tokens)) * repeats
    decay = (0.2 if by_char else 0.45) * max(0.5, repeats)
    settings = fill_in(
        settings,
        input_dropout=round(noise * (0.7 if by_char else 0.55), 2),
        dropout=round(noise * (0.2 if by_char else 0.35), 2),
        word_dropout=round(noise * (0 if by_char else 0.1), 2),
        noising=round(noise * (0 if by_char else 0.45), 2),
        penalty=0.02,
        weight_decay=round(decay / max(0.3, lr_times_steps), 4),
    )
    assert settings.weight_decay is not None
    # The table holds the rare words, which are the ones that get memorised.
    return fill_in(settings, table_decay=round(settings.weight_decay * (1 if by_char else 2.45), 4))
