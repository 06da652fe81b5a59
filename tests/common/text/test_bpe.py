import random
from collections import Counter

import pytest

from common.text import bpe, fast_bpe


@pytest.mark.parametrize("learn", [bpe.learn_merges, lambda *a, **k: fast_bpe.learn(*a, **k)[0]])
def test_merges_worked_by_hand(learn):
    words = {"hug": 10, "pug": 5, "pun": 12, "bun": 4}
    merges = ["".join(pair) for pair in learn(words, 100, min_count=5)]
    assert merges == ["pu", "pun", "hu", "hug", "pug"]
    assert learn({"aaaaa": 1}, 9, min_count=1) == [("a", "a"), ("aa", "a"), ("aa", "aaa")]
    assert learn({}, 9) == learn(words, 0) == []


@pytest.mark.parametrize("letters", ["a", "ab", "aab가", "abcdefg"])
def test_fast_equals_plain(letters):
    rng = random.Random(0)

    def word():
        return "".join(rng.choices(letters, k=rng.randrange(14)))

    for _ in range(100):
        words = {word(): rng.randint(1, 4) for _ in range(rng.randrange(25))}
        options = rng.randrange(60), rng.randint(1, 3)
        merges = bpe.learn_merges(words, *options)
        learned, cuts = fast_bpe.learn(words, *options)
        assert learned == merges
        assert {word: cut.split() for word, cut in cuts.items()} == {
            word: bpe.apply_merges(word, merges) for word in words
        }
        plain = Counter("".join(word * count for word, count in words.items()))
        assert fast_bpe.count_characters(words).most_common() == plain.most_common()
        ranks = {pair: rank for rank, pair in enumerate(merges)}
        for other in [*words, word(), word() + "z" + word()]:
            assert fast_bpe.apply_merges(other, ranks) == bpe.apply_merges(other, merges)
