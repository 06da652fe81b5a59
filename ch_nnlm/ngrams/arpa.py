"""Export to ARPA, the text format that speech and translation tools read n-gram models in."""

from collections.abc import Iterator

import numpy as np

from ch_nnlm.ngrams.smoothing import NGram
from common.base.arrays import Array
from common.base.files import PathLike, create_bytes
from common.errors import NextwordError
from common.text import BOS

LOG_ZERO = -99  # the format's convention
LINES_AT_ONCE = 2048

Column = tuple[Array, Array]  # strings, and which of them each line has


def require_exportable(smoothing: str, order: int) -> None:
    if order > 1 and smoothing not in ("kneser-ney", "interpolated"):
        raise NextwordError(
            f"ARPA falls back on shorter contexts, which `smoothing={smoothing!r}` does not: "
            "use kneser-ney or interpolated"
        )


def write_arpa(model: NGram, path: PathLike) -> None:
    """Each n-gram seen, with log10 of its probability and of its back-off weight.

    That weight is the fraction of the next order down that a word never seen after it gets.
    A name that ends in .gz, .bz2, .xz or .zip is compressed.
    """
    require_exportable(model.smoothing, model.order)
    V, tables = len(model.vocab), model.ngrams.tables
    words = np.array(["<space>" if word == " " else word for word in model.vocab], object)
    first_words, later_words = "\t" + words, " " + words
    heads = np.array([f"-{n // 100}.{n % 100:02}" for n in range(1 - 100 * LOG_ZERO)], object)
    tails = np.array([f"{n:04}" for n in range(10**4)], object)

    def log10(values: Array, before: str) -> list[Column]:
        """With six decimals: -1.234567 is the head "-1.23" and the tail "4567"."""
        millionths = np.rint(-1e6 * np.log10(np.clip(values, 10.0**LOG_ZERO, 1))).astype(np.int32)
        return list(zip([before + heads, tails], np.divmod(millionths, len(tails))))

    grams, probs = np.empty((0, 1), np.int32), np.array([model.uniform])  # a row for each place
    with create_bytes(path) as file:
        sizes = [f"\nngram {k + 1}={len(table.keys)}" for k, table in enumerate(tables)]
        file.write("".join(["\\data\\", *sizes]).encode())
        for k, table in enumerate(tables):
            contexts, last = np.divmod(table.keys, V)
            grams = np.vstack([grams.take(contexts, axis=1), last], dtype=np.int32)
            count, total = model.counts[k][:-1], model.totals[k][contexts]
            probs = model.estimate(k, contexts, count, total, probs[table.suffixes])
            if k == 0:
                probs[BOS] = 0
            columns = [*log10(probs, "\n"), *zip([first_words, *[later_words] * k], grams)]
            if k + 1 < model.order:
                own = np.arange(len(last))
                weights = model.estimate(k + 1, own, 0 * own, model.totals[k + 1][own], np.ones(1))
                columns += log10(weights, "\t")
            file.write(f"\n\n\\{k + 1}-grams:".encode())
            file.writelines(_lines(columns))
        file.write(b"\n\n\\end\\\n")


def _lines(columns: list[Column]) -> Iterator[bytes]:
    """Joining ready-made strings is several times as quick as formatting each line."""
    for start in range(0, len(columns[0][1]), LINES_AT_ONCE):
        cells = [strings.take(ids[start : start + LINES_AT_ONCE]) for strings, ids in columns]
        yield "".join(np.column_stack(cells).ravel().tolist()).encode()
