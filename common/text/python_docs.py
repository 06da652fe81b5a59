"""Real English that needs no download: the prose of Python's own `help()` topics."""

import re
from collections.abc import Iterator

from common.text.sentences import prose_to_lines

_NOT_PROSE = re.compile(r"^\s*(>>>|\.\.\. |[+|][-=| ]|[-=*~^]{4,}\s*$|#)|::=", re.MULTILINE)
_BULLET = re.compile(r"^\s*([*•-]|\d+\.|\[\d+\])\s+")


def python_docs() -> str:
    """A sentence a line, without code samples, tables, headings and repeated paragraphs."""
    from pydoc_data.topics import topics

    paragraphs = (paragraph for name in sorted(topics) for paragraph in _prose(topics[name]))
    return prose_to_lines("\n\n".join(dict.fromkeys(paragraphs)))


def _prose(topic: str) -> Iterator[str]:
    for block in re.split(r"\n\s*\n", topic):
        # Double quotes and stars here are only mark-up, as in "for" or *object*.
        words = re.sub(r'["*]', "", _BULLET.sub("", block)).split()
        plain = sum(word.strip(".,;:()“”").isalpha() for word in words)
        is_sentence = len(words) >= 4 and words[-1].rstrip(")”").endswith((".", ":", "?", "!"))
        if is_sentence and plain >= 0.6 * len(words) and not _is_code(block):
            yield " ".join(words)


def _is_code(block: str) -> bool:
    opens_a_suite = re.match(r"\s+(def|class|for|if|while|try|with|match|async)\b.*:$", block, re.M)
    return bool(opens_a_suite or _NOT_PROSE.search(block))
