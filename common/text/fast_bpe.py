"""The results of `bpe.py`, without a pass over all the words for each merge."""

import heapq
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from common.base.arrays import Array, sort_with_order
from common.text.bpe import Pair

NEVER = sys.maxsize  # the rank of a pair that is no merge


def learn(
    words: Mapping[str, int], limit: int, min_count: int = 2
) -> tuple[list[Pair], dict[str, str]]:
    """The merges, and each word as they cut it, with a tab on each side of each piece.

    A merge changes only the pairs beside it, so each pair has a list of its places. It may leave
    some of them later, but never gains one. So it is counted again only when it seems to lead.

    All the words lie in one row, with line breaks between them. A piece stands at the place of its
    first character and leaves "" at its other places, so the next piece is len(piece) places on.
    """
    text = "\n".join(["", *words, ""])
    row = list(map(sys.intern, text))  # one object for each distinct character
    sizes = [len(word) + 1 for word in words]
    weight = [0, *np.repeat([*words.values()], sizes).tolist()].__getitem__  # of a place
    behind = [1] * len(row)  # how far back the piece before each one starts
    heap: list[tuple[int, str, str, tuple[int, ...]]] = []

    def offer(left: str, right: str, places: list[int]) -> None:
        if places and (count := sum(map(weight, places))) >= min_count:
            heapq.heappush(heap, (-count, left, right, tuple(places)))

    for places in _places_of_pairs(text):
        offer(text[places[0]], text[places[0] + 1], places)
    merges: list[Pair] = []
    while heap and len(merges) < limit:
        _, left, right, listed = heapq.heappop(heap)
        both, middle, end = left + right, len(left), len(left + right)
        places = [i for i in listed if row[i] == left and row[i + middle] == right]
        if len(places) < len(listed):
            offer(left, right, places)
            continue
        merges.append((left, right))
        before, after = defaultdict(list), defaultdict(list)
        for i in places:
            if row[i]:  # in "aaa", the first merge takes away the second
                row[i], row[i + middle], behind[i + end] = both, "", end
                start = i - behind[i]
                before[row[start]].append(start)
                after[row[i + end]].append(i)
        for piece in before.keys() - {"\n"}:
            offer(piece, both, before[piece])
        for piece in after.keys() - {"\n"}:
            offer(both, piece, after[piece])
    lines = "\t".join(filter(None, row)).split("\n")
    return merges, dict(zip(words, lines[1:]))


def _places_of_pairs(text: str) -> Iterator[list[int]]:
    """For each pair of characters within a line, where it stands."""
    codes = _code_points(text)
    places = np.flatnonzero((codes[:-1] != ord("\n")) & (codes[1:] != ord("\n")))
    pairs, order = sort_with_order(codes[places] * (codes.max() + 1) + codes[places + 1])
    edges = np.flatnonzero(np.diff(pairs, prepend=-1, append=-1)).tolist()
    in_order = places[order].tolist()
    return (in_order[start:end] for start, end in pairwise(edges))


def count_characters(words: Mapping[str, int]) -> Counter[str]:
    """How often each occurs, in the order in which they first do."""
    text, weights = "".join(words), np.repeat([*words.values()], [*map(len, words)])
    totals = np.bincount(_code_points(text), weights)
    return Counter({character: int(totals[ord(character)]) for character in dict.fromkeys(text)})


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.int64)


def apply_merges(word: str, ranks: Mapping[Pair, int]) -> list[str]:
    """Most merges do not occur in a given word, so go straight to the earliest one that does.

    `ranks` gives each merge's place in the order of learning.
    """
    pieces = list(word)
    pending = [ranks.get(pair, NEVER) for pair in pairwise(word)]  # of pieces i and i + 1
    while pending and (earliest := min(pending)) < NEVER:
        i = pending.index(earliest)
        pieces[i] += pieces.pop(i + 1)
        del pending[i]
        if i > 0:
            pending[i - 1] = ranks.get((pieces[i - 1], pieces[i]), NEVER)
        if i < len(pending):
            pending[i] = ranks.get((pieces[i], pieces[i + 1]), NEVER)
    return pieces
