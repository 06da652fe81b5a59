import json
import random
import unicodedata
from dataclasses import replace

import pytest

from common.errors import NextwordError
from common.text import EOS, UNK, Subwords, Vocabulary, indexing, load_corpus, tokenize

REVIEWS = [f"이 영화{p} 정말 {v}!" for p in "는가도" for v in ("재밌다", "좋다", "Good")] * 3
TRICKY = [*"#▁<> \n\r\t\0\x1b\ufffd\u200b\u00ad\u200d\u0301\u1161a1_", "영화", "##", "##는"]
TRICKY += ["<unk>", "<s>", "</s>", "<space>", "<0x41>", "ㅋ" * 70]


@pytest.fixture(scope="module")
def vocab():
    return Vocabulary.from_text("\n".join(REVIEWS) + "\n영화 좋고 재밌고" * 2, "bpe")


def arbitrary_text(rng):
    def piece():
        code = rng.randrange(rng.choice([0x80, 0x3000, 0x10000, 0x110000]))
        return rng.choice(TRICKY) if rng.random() < 0.6 else chr(code)

    return "".join(piece() for _ in range(rng.randrange(40)))


def normalized(text):
    text = "".join(c for c in text if not 0xD800 <= ord(c) <= 0xDFFF)
    text = text.translate(dict.fromkeys([0xFEFF, 0xAD, 0x2060, 0x200E, 0x200F, 0x1A]))
    lines = unicodedata.normalize("NFC", text).replace("\u200b", " ").splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


def test_any_text_decodes_back(vocab, monkeypatch):
    monkeypatch.setattr(indexing, "BLOCK", 7)
    rng = random.Random(0)
    tricky = Vocabulary.from_text(" ".join(arbitrary_text(rng) for _ in range(300)), "bpe")
    assert len(tricky) == 3 + 256 + len(tricky.tokenizer.alphabet) + len(tricky.tokenizer.merges)
    assert all(word.split() == [word] and min(word) > " " for word in tricky)
    for _ in range(300):
        text = arbitrary_text(rng)
        for chosen in (vocab, tricky):
            ids = chosen.encode(text)
            assert UNK not in ids and chosen.decode(ids) == normalized(text)
            assert ids[ids != EOS].tolist() == chosen.piece_ids(text).tolist()


def test_no_ids_show_half_a_character(vocab, rng):
    for _ in range(200):
        text = vocab.extend("영화", rng.integers(3, len(vocab), 30))
        assert "\ufffd" not in text and "<0x" not in text and "\n" not in text and text.encode()
    ids = vocab.piece_ids("좋다 쀍")
    assert [vocab.decode(ids[:n]) for n in range(len(ids) - 3, len(ids))] == ["좋다"] * 3
    assert vocab.extend("이", [vocab["<0xEC>"], vocab["영화"]]) == "이 영화"


def test_prompts(vocab):
    def pieces(prompt):
        return [vocab.words[i] for i in vocab.encode_prompt(prompt)]

    assert pieces("이 영화") == pieces("이 영화 ") == ["이", "영화"]
    assert (
        pieces("이 재밌") == ["이", "재밌"] and pieces("이\n") == ["이", "</s>"] and not pieces("")
    )
    ending, word = vocab.token_id("##는"), vocab.token_id("정말")
    assert vocab.extend("이 영화", [ending, word]) == "이 영화는 정말"
    assert vocab.extend("이 영화", [word]) == vocab.extend("이 영화 ", [word]) == "이 영화 정말"
    assert vocab.extend("", [word]) == "정말" and vocab.extend("이", []) == "이"
    assert vocab.can_follow("이 영화").all()
    assert vocab.can_follow("이 영화 ")[[ending, word, EOS]].tolist() == [False, True, True]
    with pytest.raises(NextwordError, match="expected one token"):
        vocab.token_id("영화영화")


def test_saved_with_the_vocabulary(vocab):
    header = json.loads(json.dumps(vocab.to_header()))
    loaded = Vocabulary.from_header(header)
    assert (
        loaded == vocab and loaded.encode("영화도 é").tolist() == vocab.encode("영화도 é").tolist()
    )
    with pytest.raises(NextwordError, match="damaged"):
        Vocabulary.from_header(header | {"merges": header["merges"][:-1]})


@pytest.mark.parametrize("split", ["mixed", "in-order"])
def test_merges_come_from_the_training_part_alone(split):
    lines = [f"{chr(0xAC00 + n) * 6} 영화" for n in range(100)]
    corpus = load_corpus(lines, tokens="bpe", max_vocab=2000, split=split)
    assert corpus.vocab.tokenizer == Subwords.learn(corpus.vocab.decode(corpus.train), 2000)
    assert corpus.test_text.strip()[0] not in "".join(corpus.vocab) and UNK not in corpus.test
    assert corpus.vocab.encode_lines(corpus.test_text).tolist() == corpus.test.tolist()
    assert corpus.test_text == load_corpus(lines, split=split).test_text


def test_max_vocab_is_the_number_of_subwords():
    for size in (257, 265, 280):
        corpus = load_corpus(REVIEWS, tokens="bpe", max_vocab=size, split=False)
        assert len(corpus.vocab) == 3 + size
        assert corpus.vocab.decode(corpus.train).split("\n") == REVIEWS
        assert sorted(corpus.counts[3:], reverse=True) == corpus.counts[3:].tolist()
    with pytest.raises(NextwordError, match="`max_vocab` must be over 256"):
        load_corpus(REVIEWS, tokens="bpe", max_vocab=100)


def test_extending_keeps_the_merges(vocab):
    corpus = load_corpus(["quite other text"] * 9, extend=vocab, split=False)
    assert corpus.vocab == vocab and corpus.vocab.decode(corpus.train).endswith("other text")


def test_common_words_are_whole():
    corpus = load_corpus(REVIEWS, tokens="bpe", max_vocab=280, split=False)
    assert corpus.common_words(3) == {"이": 27, "정말": 27, "영화는": 9}
    assert corpus.common_words()["Good"] == 9 and len(corpus.common_words()) == 8


def test_many_unknown_words_lead_to_subwords():
    lines = [f"영화 w{n}" for n in range(1000)]
    assert "`tokens='bpe'`" in load_corpus(lines).describe()
    assert "`tokens='bpe'`" in load_corpus(lines, split=False).describe()
    assert "unknown. " not in load_corpus(REVIEWS).describe()
    assert "unknown. " not in load_corpus(lines, tokens="bpe").describe()


def test_the_name_alone_cannot_tokenise(vocab):
    assert tokenize("이 영화", vocab.tokenizer) == ["이", "영화"]
    with pytest.raises(NextwordError, match="vocab.tokenizer"):
        tokenize("이 영화", "bpe")


def test_a_copy_with_fewer_merges_cuts_the_training_text_anew():
    subwords = Subwords.learn("영화 영화가 영화는")
    assert subwords.tokenize("영화") == ["영화"]
    assert replace(subwords, merges=()).tokenize("영화") == ["<space>", "##영", "##화"]
