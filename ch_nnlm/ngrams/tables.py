"""Counting n-grams of every order, with no Python loop over tokens.

An n-gram is a shorter one (its context) plus a word. So its key is `context's number * V + word`,
and its own number is its place among the sorted keys of its order. Number -1 means "never seen".
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from common.base.arrays import Array, sort_with_order
from common.errors import require_memory, require_range
from common.text import BOS, EOS
from common.text.windows import last_context

MAX_ORDER = 50
BYTES_PER_NGRAM = 40


@dataclass
class Table:
    """The distinct n-grams of one order."""

    keys: Array  # sorted
    counts: Array
    suffixes: Array  # the number, one order down, of each n-gram without its first word
    opens: Array  # whether it starts with <s>


class NgramCounts:
    """`tables[k]` holds the (k + 1)-grams. A sentence gets one `<s>`, and none crosses `</s>`."""

    def __init__(self, ids: Array, vocab_size: int, order: int) -> None:
        require_countable(len(ids), order)
        V = self.vocab_size = vocab_size
        words, depth = with_starts(ids)
        every = np.arange(V)
        self.tables = [Table(every, np.bincount(ids, minlength=V), np.zeros(V, int), every == BOS)]
        numbers = words.astype(np.int64)  # of the n-gram that ends at each place
        for k in range(1, order):
            places = np.flatnonzero(depth >= k)
            keys, by_key = sort_with_order(numbers[places - 1] * V + words[places])
            places = places[by_key]
            new = np.ones(len(keys), bool)
            new[1:] = keys[1:] != keys[:-1]
            firsts = np.flatnonzero(new)
            counts, examples = np.diff(firsts, append=len(keys)), places[firsts]
            suffixes = numbers[examples].astype(np.int32)
            self.tables.append(Table(keys[firsts], counts, suffixes, depth[examples] == k))
            numbers[places] = np.cumsum(new) - 1

    def find(self, k: int, contexts: Array, words: Array) -> Array:
        """The numbers of these (k + 1)-grams."""
        keys, wanted = self.tables[k].keys, contexts * self.vocab_size + words
        if len(keys) == 0:
            return np.full(len(wanted), -1)
        places = keys.searchsorted(wanted)
        return np.where(keys.take(places, mode="clip") == wanted, places, -1)

    def along(self, ids: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each order: the tokens that end such an n-gram, its context's number, and its own."""
        words, depth = with_starts(ids)
        token = np.cumsum(depth > 0) - 1
        numbers = words.astype(np.int64)
        yield np.arange(len(ids)), np.zeros(len(ids), int), ids
        for k in range(1, len(self.tables)):
            places = np.flatnonzero(depth >= k)
            contexts = numbers[places - 1]
            numbers[places] = grams = self.find(k, contexts, words[places])
            yield token[places], contexts, grams

    def after(self, history: Array) -> Iterator[tuple[int, Array, Array]]:
        """For each order: the number of the context, the words seen after it, and their numbers."""
        V = self.vocab_size
        yield 0, np.arange(V), np.arange(V)
        recent = last_context(history, len(self.tables) - 1)
        for k in range(1, len(self.tables) - max(0, recent.count(BOS) - 1)):  # back to one <s>
            context = np.array([recent[-k]], np.int64)
            for j in range(1, k):
                context = self.find(j, context, np.array([recent[j - k]]))
            keys = self.tables[k].keys
            grams = np.arange(*keys.searchsorted([context[0] * V, (context[0] + 1) * V]))
            yield int(context[0]), keys[grams] % V, grams

    def seen(self, ids: Array) -> Array:
        """(order, len(ids)): whether the n-gram of each order that ends at each token was counted.

        Near a sentence's start, the n-gram reaches back only as far as `<s>`.
        """
        seen = np.empty((len(self.tables), len(ids)), bool)
        for k, (tokens, _, grams) in enumerate(self.along(ids)):
            seen[k] = seen[k - 1]
            seen[k, tokens] = grams >= 0 if k else self.tables[0].counts[grams] > 0
        return seen


def require_countable(tokens: int, order: int) -> None:
    require_range("order", order, 1, MAX_ORDER, whole=True)
    require_memory(tokens * (order + 2) * BYTES_PER_NGRAM, "lower `order`, or use less text")


def with_starts(ids: Array) -> tuple[Array, Array]:
    """The ids with `<s>` before each sentence, and how far each place is from its `<s>`."""
    starts = np.concatenate([[0], np.flatnonzero(ids[:-1] == EOS) + 1])
    words = np.insert(ids, starts, BOS)
    starts += np.arange(len(starts))
    return words, np.arange(len(words)) - np.repeat(starts, np.diff(starts, append=len(words)))
