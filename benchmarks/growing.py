"""Scoring lines, filling a blank and the sequence presets: each case is ten times the last."""

import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import ch_inference
import ch_nnlm
from benchmarks import inputs
from benchmarks.row import OURS, SCRIPT, Result, Row, per_call, python, timed, training_script
from common.text import load_corpus

QUESTION = "w1 w20 w300 ___ w4 w50 w600"
WORDS = 2000  # in the presets' vocabulary, at every size of text


def tenfold(smallest: int) -> dict[str, int]:
    return {"small": smallest, "other": 10 * smallest, "large": 100 * smallest}


def run_and_lines(count: int) -> tuple[Path, str]:
    """The default network, trained on WikiText-2, and lines of Brown."""
    flags = "--corpus", inputs.start_of("wikitext-2", 10**6), "--epochs", 1
    lines = islice(filter(str.strip, inputs.corpus("brown").train_text.splitlines()), count)
    return inputs.trained_run("scorer", "ch_nnlm.train", *flags), "\n".join(lines)


def score(count: int, seed: int) -> Result:
    folder, text = run_and_lines(count)
    run = ch_nnlm.load_run(folder)
    return timed(lambda: ch_nnlm.SentenceScores(run, text.splitlines()))[0], []


def score_script(count: int, seed: int) -> Result:
    folder, text = run_and_lines(count)
    with tempfile.TemporaryDirectory() as scratch:
        (lines := Path(scratch, "lines.txt")).write_text(text, "utf-8")
        return timed(lambda: python("-m", "ch_nnlm.score", folder, lines))[0], []


def cbow_run(words: int) -> Path:
    flags = "--corpus", inputs.random_text(400_000, words), "--min-count", 1, "--epochs", 1
    return inputs.trained_run(f"cbow-{words}", "ch_inference.train", "--method", "cbow", *flags)


def blank(words: int, seed: int) -> Result:
    return per_call(partial(ch_inference.load_run(cbow_run(words)).predict, QUESTION), 0.5), []


def blank_script(words: int, seed: int) -> Result:
    return timed(partial(python, "-m", "ch_inference.predict", cbow_run(words), QUESTION))[0], []


def train(characters: int, seed: int, preset: str) -> Result:
    def job(folder: Path) -> None:
        corpus = load_corpus(folder, max_vocab=WORDS)
        ch_nnlm.train_nnlm(corpus, {"epochs": 1, "seed": seed}, preset=preset, verbose=False)

    return timed(partial(job, inputs.start_of("wikitext-2", characters)))[0], []


def train_script(characters: int, seed: int, preset: str) -> Result:
    text = "--corpus", inputs.start_of("wikitext-2", characters), "--max-vocab", WORDS
    flags = "--preset", preset, "--epochs", 1, "--seed", seed
    return training_script("ch_nnlm.train", *text, *flags)[0], []


ROWS = {
    "score": Row(
        "a score for each line; cases are lines", tenfold(100), {OURS: score, SCRIPT: score_script}
    ),
    "blank": Row(
        "filling a blank; cases are words", tenfold(2000), {OURS: blank, SCRIPT: blank_script}
    ),
} | {
    preset: Row(
        "one epoch, one worker; cases are characters of text",
        tenfold(20_000),
        {OURS: partial(train, preset=preset), SCRIPT: partial(train_script, preset=preset)},
    )
    for preset in ("lstm", "transformer")
}
