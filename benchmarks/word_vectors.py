"""Training word vectors and asking them questions, beside gensim."""

import math
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.row import OURS, SCRIPT, Result, Row, per_call, python, timed, training_script
from ch_inference import Settings, train_vectors
from common.base.threads import usable_cores
from common.text import load_corpus
from common.vectors import WordVectors, analogy_score, similarity_score

Size = tuple[int, int]  # words, dimensions
CORES = usable_cores()
ASKED = [f"w{i}" for i in range(500)]


def scores(vectors: WordVectors) -> list[float]:
    """WordSim-353, analogies and SimLex-999; nothing if the text is too small for them."""
    inputs.at_hand("wordsim353"), inputs.at_hand("analogies")
    similarity = similarity_score(vectors)
    if similarity.covered <= 150:
        return []
    found = [similarity.value, analogy_score(vectors).value]
    with suppress(ModuleNotFoundError):  # SimLex-999 comes with gensim
        from gensim.test.utils import datapath

        found.append(similarity_score(vectors, datapath("simlex999.txt")).value)
    return found


def train_ours(name: str, seed: int, method: str, workers: int = CORES) -> Result:
    def job(path: Path) -> WordVectors:
        corpus = load_corpus(path, tokens="whitespace", min_count=5, split=False)
        settings = Settings(method, epochs=5, seed=seed)
        return train_vectors(corpus, settings, workers=workers, verbose=False).vectors

    seconds, vectors = timed(partial(job, inputs.plain_text(name)))
    return seconds, scores(vectors)


def train_script(name: str, seed: int, method: str) -> Result:
    flags = "--corpus", inputs.plain_text(name), "--tokens", "whitespace", "--min-count", 5
    more = "--method", method, "--epochs", 5, "--workers", CORES
    return training_script("ch_inference.train", *flags, *more)[0], []


def train_gensim(name: str, seed: int, method: str) -> Result:
    from gensim.models import Word2Vec

    kind = {"sg": 1, "alpha": 0.025} if method == "skipgram" else {"sg": 0, "alpha": 0.05}
    text = str(inputs.plain_text(name))
    seconds, model = timed(lambda: Word2Vec(corpus_file=text, workers=CORES, seed=seed, **kind))
    return seconds, scores(WordVectors(model.wv.index_to_key, model.wv.vectors))


def in_gensim(size: Size, suffix: str = "bin") -> Any:
    from gensim.models import KeyedVectors

    return KeyedVectors.load_word2vec_format(
        inputs.random_vectors(*size, suffix), binary=suffix == "bin"
    )


def load_ours(size: Size, seed: int, suffix: str) -> Result:
    seconds, vectors = timed(partial(WordVectors.load, inputs.random_vectors(*size, suffix)))
    return seconds, vectors.vectors[-1].tolist()


def load_script(size: Size, seed: int, suffix: str) -> Result:
    path = inputs.random_vectors(*size, suffix)
    return timed(lambda: python("-m", "ch_inference.query", path, "w0"))[0], []


def load_gensim(size: Size, seed: int, suffix: str) -> Result:
    import gensim.models  # noqa: F401  (not part of the time)

    seconds, vectors = timed(lambda: in_gensim(size, suffix))
    return seconds, vectors.vectors[-1].tolist()


def neighbours_ours(size: Size, seed: int, together: bool) -> Result:
    vectors = WordVectors.load(inputs.random_vectors(*size, "bin"))

    def ask() -> list[Any]:
        return (
            vectors.neighbours_of(ASKED, 10)
            if together
            else [vectors.neighbours(w, 10) for w in ASKED]
        )

    return per_call(ask, 0.5), [int(word[1:]) for word, _ in ask()[0]]


def neighbours_gensim(size: Size, seed: int) -> Result:
    vectors = in_gensim(size)
    seconds = per_call(lambda: [vectors.most_similar(word) for word in ASKED], 0.5)
    return seconds, [int(word[1:]) for word, _ in vectors.most_similar(ASKED[0])]


def questions(size: Size) -> Path:
    """2,000 analogies, of which about half are answered rightly."""

    def make(path: Path) -> None:
        vectors, rng = (
            WordVectors.load(inputs.random_vectors(*size, "bin")),
            np.random.default_rng(0),
        )
        rows = [[f"w{i}" for i in rng.choice(size[0], 3, replace=False)] for _ in range(2000)]
        lines = [f"{a} {b} {c} {vectors.analogy(a, b, c)[rng.integers(2)][0]}" for a, b, c in rows]
        path.write_text("\n".join([": all", *lines]), "utf-8")

    return inputs.kept(f"questions-{size[0]}-{size[1]}.txt", make)


def analogies_ours(size: Size, seed: int) -> Result:
    vectors = WordVectors.load(inputs.random_vectors(*size, "bin"))
    seconds, score = timed(partial(analogy_score, vectors, questions(size)))
    return seconds, [score.value]


def analogies_script(size: Size, seed: int) -> Result:
    files = inputs.random_vectors(*size, "bin"), "--analogies", questions(size)
    return timed(lambda: python("-m", "ch_inference.evaluate", *files))[0], []


def analogies_gensim(size: Size, seed: int) -> Result:
    seconds, (score, _) = timed(partial(in_gensim(size).evaluate_word_analogies, questions(size)))
    return seconds, [score]


def training_row(method: str) -> Row:
    sides: dict[str, Any] = {OURS: train_ours, SCRIPT: train_script, "gensim": train_gensim}
    sides["nextword, one worker"] = partial(train_ours, workers=1)
    return Row(
        f"{method} from file to vectors, 5 epochs; the figures are WordSim-353, analogies, SimLex",
        {"small": "python-docs", "large": "wikitext-2+brown", "other": "ptb"},
        {name: partial(side, method=method) for name, side in sides.items()},
        [-0.02, -0.01, -math.inf],  # SimLex-999 is only reported: nothing may be tuned on it
    )


def loading_row(suffix: str) -> Row:
    sides = {OURS: load_ours, SCRIPT: load_script, "gensim": load_gensim}
    contenders = {name: partial(side, suffix=suffix) for name, side in sides.items()}
    return Row(f"loading a .{suffix} file; cases are (words, dimensions)", SIZES, contenders)


def neighbours_row(how: str, together: bool) -> Row:
    contenders: Any = {
        OURS: partial(neighbours_ours, together=together),
        "gensim": neighbours_gensim,
    }
    return Row(f"the 10 neighbours of 500 words, {how}", SIZES, contenders)


SIZES = {"small": (5000, 50), "large": (100_000, 100), "other": (30_000, 300)}
ROWS = {
    "skipgram": training_row("skipgram"),
    "cbow": training_row("cbow"),
    "load-text": loading_row("txt"),
    "load-binary": loading_row("bin"),
    "neighbours": neighbours_row("in one call", True),
    "neighbour": neighbours_row("one by one", False),
    "analogies": Row(
        "scoring an analogy file",
        SIZES,
        {OURS: analogies_ours, SCRIPT: analogies_script, "gensim": analogies_gensim},
    ),
}
