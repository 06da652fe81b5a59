"""The tokeniser of `tokens="bpe"`: learned subwords, and bytes for any character that they lack."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Self

from common.errors import NextwordError, require_counts
from common.text import fast_bpe
from common.text.bpe import Pair
from common.text.indexing import blocks
from common.text.tokenizer import (
    EOS,
    INVISIBLE,
    SPECIALS,
    Tokenizer,
    combining_marks,
    require_text,
)

INSIDE, SPACE = "##", "<space>"
BYTES = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}
LONGEST = 32  # characters in a run; a longer one is cut, which bounds the work on each
MOST_BY_DEFAULT = 32_000
_END = SPECIALS[EOS]
_CONTROLS = r"\x00-\x1f\x7f-\x9f"  # no table could show them, so they are always bytes


@dataclass(frozen=True)
class Subwords(Tokenizer):
    """A piece that begins a word is written as it is, and any other with ## before it.

    While merging, a word begins with a space, which may stay alone as `<space>`. A character
    outside the `alphabet` becomes its UTF-8 bytes, so no text has unknown tokens.

    >>> subwords = Subwords.learn("영화 영화가 영화는")
    >>> subwords.tokenize("영화가 é")
    ['영화', '##가', '<space>', '<0xC3>', '<0xA9>']
    """

    name = "bpe"
    changes = INVISIBLE
    alphabet: str = field(default=" ", repr=False)
    merges: tuple[Pair, ...] = field(default=(), repr=False)
    # The runs of the training text, which learning has cut already.
    _cuts: dict[str, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def learn(cls, text: str, size: int | None = None, min_count: int = 1) -> Self:
        """At most `size` pieces: the bytes, the characters seen `min_count` times, and merges.

        By default the number of merges grows with the square root of the text's length.
        """
        require_text(text)
        require_counts(min_count=min_count, max_vocab=MOST_BY_DEFAULT if size is None else size)
        if size is not None and size <= len(BYTES):
            raise NextwordError(
                f"`max_vocab` must be over {len(BYTES)} with `tokens='bpe'`, not {size}: "
                "that many subwords are single bytes, which spell new characters"
            )
        runs = Counter(chain.from_iterable(map(cls().chunks, blocks(text))))
        control = re.compile(f"[{_CONTROLS}]")
        words = {run: n for run, n in runs.items() if run != _END and not control.search(run)}
        characters = fast_bpe.count_characters(words)
        del characters[" "]
        alphabet = " " + "".join(c for c, n in characters.most_common() if n >= min_count)
        if size is None:
            wanted = 4 * math.isqrt(characters.total())
            size = min(len(BYTES) + len(alphabet) + wanted, MOST_BY_DEFAULT)
        alphabet = alphabet[: size - len(BYTES)]
        limit = size - len(BYTES) - len(alphabet)
        merges, cuts = fast_bpe.learn(words, limit, max(2, min_count))
        subwords = cls(alphabet, tuple(merges))
        subwords._cuts.update(cuts)
        return subwords

    def to_header(self) -> dict[str, Any]:
        merges = [list(pair) for pair in self.merges]
        return super().to_header() | {"alphabet": self.alphabet, "merges": merges}

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> Self:
        return cls(header["alphabet"], tuple((left, right) for left, right in header["merges"]))

    @property
    def pieces(self) -> list[str]:
        """Every token that it can give."""
        return list(self._bytes)

    def tokenize(self, text: str) -> list[str]:
        require_text(text)
        return [token for run in self.chunks(text) if run != _END for token in self._cut(run)]

    def join(self, tokens: Iterable[str]) -> str:
        """Bytes that make no whole character are left out."""
        data = b"".join(self._bytes.get(token) or f" {token}".encode() for token in tokens)
        return re.sub(r"\s+", " ", data.decode(errors="ignore"))

    def chunks(self, text: str) -> list[str]:
        """Runs of letters, of digits or of punctuation, each with the space before it.

        No merge crosses them. So "영화" and "영화!" share a piece, and no piece can be mistaken for
        `<unk>`, a byte or a ## mark, whatever the text holds.
        """
        text = self.normalize(text.encode(errors="ignore").decode())  # without lone surrogates
        marks = "".join(f"|{mark}" for mark in combining_marks(text) if mark in text)
        kinds = rf"(?:[^\W\d]{marks})", r"\d", rf"[^\w\s#{_CONTROLS}]"  # quickest without marks
        run = re.compile(" ?(?:" + "".join(f"{kind}{{1,{LONGEST}}}|" for kind in kinds) + r"\S)")
        found = []
        for line in (text + " ").splitlines():
            found += [*run.findall(" " + " ".join(line.split())), _END]
        return found[:-1]

    def tokenize_chunks(self, chunks: Iterable[str]) -> Iterator[str]:
        return chain.from_iterable(
            (run, "\n") if run == _END else (*self._cut(run), "\n") for run in chunks
        )

    def _cut(self, run: str) -> list[str]:
        cut, names, tokens = self._cuts.get(run), self._names, []
        for piece in cut[1:-1].split("\t") if cut else fast_bpe.apply_merges(run, self._ranks):
            if name := names.get(piece):
                tokens.append(name)
            else:
                tokens += [f"<0x{byte:02X}>" for byte in piece.encode()]
        return tokens

    @cached_property
    def _ranks(self) -> dict[Pair, int]:
        return {pair: rank for rank, pair in enumerate(self.merges)}

    @cached_property
    def _names(self) -> dict[str, str]:
        """Each piece's token."""
        pieces = [*self.alphabet, *map("".join, self.merges)]
        return {p: (p[1:] or SPACE) if p[0] == " " else INSIDE + p for p in pieces}

    @cached_property
    def _bytes(self) -> dict[str, bytes]:
        """Each token's text."""
        return {token: piece.encode() for piece, token in self._names.items()} | BYTES
