"""Time to a result, beside what a student would run instead. The two sides' networks differ.

Each side trains to its own end, from ids in memory. The clock stops before the validation text is
scored. The figure is minus the validation perplexity, so that higher is better.
"""

import importlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.row import OURS, SCRIPT, Result, Row, as_flags, timed, training_script
from ch_nnlm import train_nnlm
from common.base.threads import usable_cores
from common.text import Corpus, load_corpus

CORES = usable_cores()
CHARACTERS = 1_000_000  # to train on, about as many as nanoGPT's plays have
Case = tuple[str, str]  # corpus, tokens


def source(case: Case) -> str | Path:
    return inputs.start_of(case[0], CHARACTERS) if case[1] == "char" else inputs.at_hand(case[0])


def corpus_of(case: Case) -> Corpus:
    return load_corpus(source(case), tokens=case[1])


def ours(case: Case, seed: int, **settings: Any) -> Result:
    corpus = corpus_of(case)
    brief = replace(corpus, valid=corpus.valid[:1000])  # the job cannot do without
    settings |= {"seed": seed, "order": 1, "cache": 0}
    seconds, (run, _) = timed(
        lambda: train_nnlm(brief, settings, preset="lstm", workers=CORES, verbose=False)
    )
    return seconds, [-run["nnlm"].perplexity(corpus.valid)]


def script(case: Case, seed: int, **settings: Any) -> Result:
    """From start to end, with validation, the 5-gram, the cache, the test and the plots."""
    settings |= {"corpus": source(case), "tokens": case[1], "seed": seed, "workers": CORES}
    return training_script("ch_nnlm.train", "--preset", "lstm", *as_flags(settings))[0], []


def pytorch(case: Case, seed: int, model: str) -> Result:
    import torch

    torch.manual_seed(seed)
    torch.set_num_threads(CORES)
    torch.optim.SGD([torch.zeros(1)])  # the first optimizer imports for seconds
    train = getattr(importlib.import_module("benchmarks.torch_tutorials"), model)
    corpus = corpus_of(case)
    seconds, perplexity = timed(lambda: train(corpus.train, len(corpus.vocab)))
    return seconds, [-perplexity(corpus.valid)]


def race(model: str, cases: dict[str, Case], margin: float = 1e-9, **settings: Any) -> Row:
    """Our validation perplexity may be `margin` above the peer's."""
    sides = {OURS: partial(ours, **settings), SCRIPT: partial(script, **settings)}
    work = f"--preset lstm {' '.join(as_flags(settings))}, beside {model} in PyTorch"
    return Row(work, cases, sides | {"PyTorch": partial(pytorch, model=model)}, [-margin])


PTB = {"large": ("ptb", "whitespace")}
NO_NOISE = dict.fromkeys(["dropout", "input_dropout", "noising", "penalty"], 0)
TUNED = NO_NOISE | {"samples": 384, "lr": 0.01, "weight_decay": 0.05, "table_decay": 0.05}
ROWS = {
    "gpt": race("small_gpt", {"large": ("brown", "char")}, epochs=1, hidden_size=64),
    "textbook": race("textbook_lstm", PTB, epochs=1),
    "tuned-lstm": race("tuned_lstm", PTB, margin=1, epochs=2, hidden_size=176, **TUNED),
}
