"""What counts as a token, and as a sentence."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, ClassVar

from common.errors import NextwordError, require_choice

SPECIALS = ("<unk>", "<s>", "</s>")
UNK, BOS, EOS = range(3)  # the unknown word, and the beginning and end of a sentence

# Editors and web pages leave these in, unseen. The zero-width space separates words.
INVISIBLE = dict.fromkeys("\ufeff\u00ad\u2060\u200e\u200f\x1a", "") | {"\u200b": " "}
HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # a lone surrogate, as JSON's \ud83d can be
_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"', "…": "..."}


@dataclass(frozen=True)
class Tokenizer:
    """Cuts text into tokens, and joins tokens into text."""

    name: ClassVar[str]
    gap: ClassVar[str] = " "  # what stands before a token that begins a word
    changes: ClassVar[dict[str, str]] = {}
    keeps_case: ClassVar[bool] = True

    def normalize(self, text: str) -> str:
        """One spelling for what looks the same."""
        for old, new in self.changes.items():
            text = text.replace(old, new)
        return unicodedata.normalize("NFC", text if self.keeps_case else text.lower())

    def pattern(self, text: str) -> str:
        """A regular expression for one token of this text."""
        raise NotImplementedError

    def tokenize(self, text: str) -> list[str]:
        """The tokens of one sentence."""
        require_text(text)
        text = self.normalize(" ".join(text.split()))
        return re.findall(self.pattern(text), text)

    def join(self, tokens: Iterable[str]) -> str:
        """The text that these tokens add to a sentence."""
        return self.gap.join(["", *tokens])

    def to_header(self) -> dict[str, Any]:
        """What a saved file needs to build it again."""
        return {"tokens": self.name}

    # A long text is cut in two steps, so that a chunk that occurs often is tokenised just once.

    def chunks(self, text: str) -> list[str]:
        """Stretches of text that no token crosses, and `</s>` for each line break."""
        return f" {SPECIALS[EOS]} ".join((text + " ").splitlines()).split()

    def tokenize_chunks(self, chunks: Iterable[str]) -> Iterator[str]:
        """The tokens of each chunk, followed by "\\n"."""
        text = self.normalize(" \n".join([*chunks, ""]))
        return map(itemgetter(0), re.finditer(rf"\n|{self.pattern(text)}", text))


class Words(Tokenizer):
    """Words in lower case, and punctuation marks."""

    name = "word"
    changes = INVISIBLE | _QUOTES
    keeps_case = False

    def pattern(self, text: str) -> str:
        marks = combining_marks(text)
        letters = rf"[\w{marks}]*"
        word = rf"\w{letters}(?:(?:'|(?<=\d)[.,](?=\d))\w{letters})*"  # it's, 3.14 and 1,000
        return "|".join([word, *SPECIALS, rf"\S[{marks}]*"])


class Characters(Tokenizer):
    """Each character, the space included."""

    name, gap, changes = "char", "", INVISIBLE

    def pattern(self, text: str) -> str:
        return "|".join([*SPECIALS, "."])


class Whitespace(Tokenizer):
    """Whatever spaces separate."""

    name = "whitespace"

    def pattern(self, text: str) -> str:
        return r"\S+"


_FIXED = {tokenizer.name: tokenizer for tokenizer in (Words(), Characters(), Whitespace())}
KINDS = (*_FIXED, "bpe")


def as_tokenizer(tokens: str | Tokenizer) -> Tokenizer:
    if isinstance(tokens, Tokenizer):
        return tokens
    require_choice("tokens", tokens, KINDS)
    if tokens not in _FIXED:
        raise NextwordError("subwords are learned from a text: give its vocab.tokenizer, not 'bpe'")
    return _FIXED[tokens]


def tokenize(text: str, kind: str | Tokenizer = "word") -> list[str]:
    """Cut text into lower-case words and punctuation, characters, or whatever spaces separate.

    >>> tokenize("Hi, you! It's 3.14")
    ['hi', ',', 'you', '!', "it's", '3.14']
    >>> tokenize("한글  공부", "char")
    ['한', '글', ' ', '공', '부']
    """
    return as_tokenizer(kind).tokenize(text)


def normalize(text: str, kind: str | Tokenizer = "word") -> str:
    """One spelling for what looks the same. Word tokens also lose their case and curly quotes."""
    return as_tokenizer(kind).normalize(text)


def combining_marks(text: str) -> str:
    """What belongs to a word though `\\w` leaves it out: Devanagari's vowels, or a joiner."""
    symbols = set(re.findall(r"[^\0-\x7f\w]", text))
    marks = sorted(c for c in symbols if unicodedata.category(c)[0] == "M")
    return "".join(marks) + "\u200c\u200d"


def require_text(text: object) -> None:
    if not isinstance(text, str):
        raise NextwordError(f"expected text as one string, got {type(text).__name__}")


# The sentences of running prose

MODES = ("lines", "prose")

_ABBREVIATIONS = "Mr Mrs Ms Dr Prof St Jr Sr Mt vs cf e.g i.e Fig Vol pp".split()
_NOT_SHORT = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _ABBREVIATIONS)
_INITIAL = r"(?<!\b[A-HJ-Z]\.)"  # but "so do I." ends a sentence
_CLOSERS = "[\"'’”»)\\]」』）]*+"
_END = re.compile(
    rf"([.!?…।؟]{_NOT_SHORT}{_INITIAL}{_CLOSERS}) (?![a-z])|([。！？]{_CLOSERS})(?![。！？])"
)
_UNSPACED = "[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"  # Thai, Lao, kana and Han
_WRAPPED_UNSPACED = re.compile(rf"(?<={_UNSPACED})[^\S\n]*+\n[^\S\n]*+(?={_UNSPACED})")


def prose_to_lines(text: str) -> str:
    """One sentence a line. A blank line ends a paragraph; other line breaks are only wrapping.

    >>> print(prose_to_lines("The Dr. came\\nin. It rained."))
    The Dr. came in.
    It rained.
    """
    text = _WRAPPED_UNSPACED.sub("", "\n".join(text.splitlines()))
    paragraphs = (re.sub(r"\s+", " ", part).strip() for part in re.split(r"\n\s*\n", text))
    return "\n".join(_END.sub(r"\1\2\n", paragraph) for paragraph in paragraphs)


def looks_wrapped(text: str) -> bool:
    """Whether lines break at a margin: most fill the same width, and sentences end inside them."""
    lines = [line.strip() for line in text[:50_000].splitlines() if line.strip()]
    if len(lines) < 5:
        return False
    margin = sorted(map(len, lines))[len(lines) * 9 // 10]
    broken = [s for s in lines if 0.75 * margin <= len(s) and not _END.search(s[-3:] + " ")]
    inner_ends = sum(bool(_END.search(line)) for line in broken)
    return len(broken) > len(lines) / 2 and inner_ends > len(broken) / 10
