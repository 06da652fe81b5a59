"""Files for the benchmarks, made once and kept in the temporary folder."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.row import Skipped, python
from common.text import Corpus, load_corpus
from common.text.download import catalogue, local_paths
from common.text.sources import Reader, open_source
from common.vectors import WordVectors

FOLDER = Path(tempfile.gettempdir(), "nextword-benchmarks")


def at_hand(name: str) -> str:
    if name in catalogue() and not all(path.exists() for path in local_paths(name)):
        raise Skipped(f"{name} is not in NEXTWORD_DATA")
    return name


def corpus(name: str) -> Corpus:
    return load_corpus(at_hand(name))


def kept(name: str, make: Callable[[Path], object]) -> Path:
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        make(path)
    return path


def plain_text(names: str) -> Path:
    """The training text of corpora such as "wikitext-2+brown", in lower case, without <unk>."""

    def make(path: Path) -> None:
        sources = [open_source(at_hand(n), Reader()) for n in names.split("+")]
        text = "\n".join(source.texts[0] for source in sources).lower().replace("<unk>", "")
        lines = (" ".join(line.split()) for line in text.splitlines())
        path.write_text("".join(f"{line}\n" for line in lines if line), "utf-8")

    return kept(f"{names}.txt", make)


def split_text(name: str) -> Path:
    """A corpus as a folder of three files, with its unknown word spelled as an ordinary one."""

    def make(folder: Path) -> None:
        found = corpus(name)
        folder.mkdir()
        for part in ("train", "valid", "test"):
            text = found.vocab.decode(getattr(found, part)).replace("<unk>", "UNKNOWN")
            (folder / f"{part}.txt").write_text(text + "\n", "utf-8")

    return kept(name, make)


def trained_run(name: str, module: str, *flags: object) -> Path:
    return kept(name, lambda path: python("-m", module, *flags, "--out", path))


def start_of(name: str, characters: int) -> Path:
    """A folder of whole lines of a corpus: this much to train on, then a tenth as much twice."""

    def make(folder: Path) -> None:
        text = corpus(name).train_text
        folder.mkdir()
        for part, share in (("train", 1), ("valid", 0.1), ("test", 0.1)):
            end = text.index("\n", int(share * characters)) + 1
            (folder / f"{part}.txt").write_text(text[:end], "utf-8")
            text = text[end:]

    return kept(f"{name}-{characters}", make)


def random_text(tokens: int, words: int) -> Path:
    """A folder of Zipf-distributed words, 20 a line, in whose train.txt each word occurs."""

    def make(folder: Path) -> None:
        rng, zipf = np.random.default_rng(0), 1 / np.arange(1, words + 1)
        folder.mkdir()
        for part, size in (("train", tokens), ("valid", 2000), ("test", 2000)):
            ids = rng.choice(words, size, p=zipf / zipf.sum())
            if part == "train":
                ids[rng.permutation(size)[:words]] = np.arange(words)
            np.savetxt(folder / f"{part}.txt", ids.reshape(-1, 20), "w%d")

    return kept(f"random-{tokens}-{words}", make)


def random_vectors(words: int, dim: int, suffix: str) -> Path:
    def make(path: Path) -> None:
        table = np.random.default_rng(0).standard_normal((words, dim), np.float32)
        WordVectors([f"w{i}" for i in range(words)], table).save(path)

    return kept(f"vectors-{words}-{dim}.{suffix}", make)
