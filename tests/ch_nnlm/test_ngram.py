import gzip
import math
import random
from collections import Counter

import numpy as np
import pytest
from oracles import close

from ch_nnlm import AddK, Interpolated, KneserNey, NGram, count_ngrams, write_arpa
from common.base.arrays import sort_with_order
from common.errors import NextwordError
from common.text import BOS, Vocabulary, load_corpus


class Loops:
    """The four models from their definitions, with dicts and loops."""

    def __init__(self, text, words, order):
        self.order, self.words, self.raw = order, [w for w in words if w != "<s>"], Counter()
        for line in text.splitlines():
            padded = ["<s>", *line.split(), "</s>"]
            for end in range(1, len(padded)):
                self.raw.update(
                    tuple(padded[i : end + 1]) for i in range(max(0, end - order + 1), end + 1)
                )
        neighbours = Counter(gram[1:] for gram in self.raw if len(gram) > 1)
        self.adjusted = Counter(
            {
                g: c if len(g) == order or g[0] == "<s>" else neighbours[g]
                for g, c in self.raw.items()
            }
        )
        self.discounts = {size: self.three_discounts(size) for size in range(1, order + 1)}

    def three_discounts(self, size):
        n = Counter(count for gram, count in self.adjusted.items() if len(gram) == size)
        if n[1] and n[2] and n[3]:
            Y = n[1] / (n[1] + 2 * n[2])
            found = [1 - 2 * Y * n[2] / n[1], 2 - 3 * Y * n[3] / n[2], 3 - 4 * Y * n[4] / n[3]]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def prob(self, kind, context, word):
        counts = self.adjusted if kind is KneserNey else self.raw
        count, after = counts[(*context, word)], [counts[(*context, w)] for w in self.words]
        total = sum(after)
        if kind is NGram:
            return count / total if total else 0
        if kind is AddK:
            return (count + 1) / (total + len(self.words))
        lower = self.prob(kind, context[1:], word) if context else 1 / len(self.words)
        if not total:
            return lower
        if kind is Interpolated:
            return 0.5 * count / total + 0.5 * lower
        D = self.discounts[len(context) + 1]
        return (count - D[min(count, 3)] + sum(D[min(c, 3)] for c in after) * lower) / total


def random_text(rng, lines):
    weights = [8, 4, 3, 2, 1, 1]
    return "\n".join(
        " ".join(rng.choices("abcdef", weights, k=rng.randint(1, 6))) for _ in range(lines)
    )


@pytest.mark.parametrize("kind", [NGram, AddK, Interpolated, KneserNey])
@pytest.mark.parametrize("order", [1, 2, 3, 5, 9])
def test_equals_plain_loops_on_random_corpora(kind, order):
    rng, vocab = random.Random(order), Vocabulary(list("abcdefg"))
    for lines in (1, 3, 10, 40, 150):
        train, test = random_text(rng, lines), random_text(rng, 4) + " g a"
        model, loops, wanted = (
            kind(vocab, vocab.encode(train), order),
            Loops(train, vocab.words, order),
            [],
        )
        for line in test.splitlines():
            padded = ["<s>", *line.split(), "</s>"]
            for end in range(1, len(padded)):
                wanted.append(
                    loops.prob(kind, tuple(padded[max(0, end - order + 1) : end]), padded[end])
                )
        ids = vocab.encode(test)
        close(np.exp(model.log_probs(ids)), wanted)
        for i in range(len(ids)):
            probs = model.next_probs(ids[:i])
            close(probs[ids[i]], wanted[i])
            assert probs[BOS] == 0 and (
                math.isclose(probs.sum(), 1) or kind is NGram and not probs.any()
            )


def test_sort_with_order_on_keys_too_large_to_pack():
    keys, order = sort_with_order(np.array([2**62, 5, 2**61]))
    assert keys.tolist() == [5, 2**61, 2**62] and order.tolist() == [1, 2, 0]


def test_plain_counts_after_an_unseen_context():
    model = NGram.from_text("a b c", 3)
    assert not model.next_probs(model.vocab.encode_prompt("c a")).any()
    assert model.perplexity("c a b") == math.inf
    assert model.predict("c a") == [] and model.generate("c a") == "c a"


def test_kneser_ney_counts_neighbours():
    model = KneserNey.from_text("san fran\n" * 5 + "a cat\nthe cat", 2)
    assert model.explain("cat")[0].probability > model.explain("fran")[0].probability
    assert model.fallback_orders == [1, 2]


def test_the_counts_behind_a_probability():
    found = NGram.from_text("the cat sat\nthe cat ran\na cat ran", 4).explain("ran", "The cat")
    assert [(e.context, e.count, e.context_count) for e in found] == [
        ((), 2, 12),
        (("cat",), 2, 3),
        (("the", "cat"), 1, 2),
        (("<s>", "the", "cat"), 1, 2),
    ]


def test_seen():
    model = NGram.from_text("a b c", 3)
    seen = model.ngrams.seen(model.vocab.encode("a b z\nb c"))
    assert seen.astype(int).tolist() == [
        [1, 1, 0, 1, 1, 1, 1],
        [1, 1, 0, 0, 0, 1, 1],
        [1, 1, 0, 0, 0, 0, 1],
    ]


@pytest.mark.parametrize("order", [0, 51, 2.5])
def test_order_limits(order):
    with pytest.raises(NextwordError, match="`order`"):
        NGram.from_text("a b", order)


def test_smoothing_is_chosen_on_validation_text():
    corpus = load_corpus("generated-en")
    corpus.test = None
    model = count_ngrams(corpus, 3, "add-k").model
    assert model.perplexity(corpus.valid) < AddK(corpus.vocab, corpus.train, 3).perplexity(
        corpus.valid
    )


@pytest.mark.parametrize("order, wanted", [(3, 148.28), (5, 141.19)])
def test_kneser_ney_on_ptb(order, wanted, real):
    corpus = load_corpus(real("ptb"))
    assert KneserNey(corpus.vocab, corpus.train, order).perplexity(corpus.test) == pytest.approx(
        wanted, abs=0.01
    )


@pytest.mark.parametrize("kind", [KneserNey, Interpolated])
def test_kenlm_scores_the_arpa_file_as_we_do(kind, tmp_path):
    kenlm, corpus = pytest.importorskip("kenlm"), load_corpus()
    model = kind(corpus.vocab, corpus.train, 4)
    write_arpa(model, tmp_path / "m.arpa")
    theirs, lines = (
        kenlm.Model(str(tmp_path / "m.arpa")),
        corpus.vocab.decode(corpus.test).splitlines(),
    )
    scores = [score for line in lines for score, _, _ in theirs.full_scores(line)]
    close(model.log_probs(corpus.test) / np.log(10), scores, 1e-5)


def test_the_arpa_file_backs_off_to_our_probabilities(tmp_path):
    corpus = load_corpus()  # it has several times the lines that are written at once
    model = KneserNey(corpus.vocab, corpus.train, 3)
    write_arpa(model, tmp_path / "m.arpa")
    header, *sections, end = (tmp_path / "m.arpa").read_text("utf-8").split("\n\n")
    sizes = [f"ngram {k}={len(part.splitlines()) - 1}" for k, part in enumerate(sections, 1)]
    assert header.splitlines() == ["\\data\\", *sizes] and end == "\\end\\\n"
    rows = [line.split("\t") for part in sections for line in part.splitlines()[1:]]
    listed = {tuple(gram.split(" ")): [float(p), *map(float, rest)] for p, gram, *rest in rows}
    assert listed["<s>",][0] == -99

    def log10(gram):
        if gram in listed:
            return listed[gram][0]
        return listed.get(gram[:-1], [0, 0])[1] + log10(gram[1:])

    scores, gram = [], ("<s>",)
    for i in corpus.test:
        gram = (*gram[-2:], corpus.vocab.words[i])
        scores.append(log10(gram))
        gram = ("<s>",) if gram[-1] == "</s>" else gram
    close(model.log_probs(corpus.test) / np.log(10), scores, 1e-5)


def test_arpa_refuses_models_that_do_not_back_off(tmp_path):
    with pytest.raises(NextwordError, match="kneser-ney"):
        write_arpa(AddK.from_text("a b"), tmp_path / "m.arpa")


def test_arpa_is_compressed_as_its_name_says(tmp_path):
    for name in ("m.arpa", "m.arpa.gz"):
        write_arpa(KneserNey.from_text("a b c\nb c", 2), tmp_path / name)
    unpacked = gzip.decompress((tmp_path / "m.arpa.gz").read_bytes())
    assert unpacked == (tmp_path / "m.arpa").read_bytes()
