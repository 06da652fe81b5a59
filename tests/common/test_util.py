import numpy as np
import pytest
from oracles import close

from common import util
from common.errors import NextwordError


def test_from_text_to_neighbours(capsys):
    corpus, word_to_id, id_to_word = util.preprocess("You say goodbye and I say hello.")
    assert (
        list(word_to_id)
        == list(id_to_word.values())
        == ["you", "say", "goodbye", "and", "i", "hello", "."]
    )
    C = util.create_co_matrix(corpus, 7)
    assert C[1].tolist() == [1, 0, 1, 0, 1, 1, 0]
    close(util.cos_similarity(C[0], C[4]), 0.5**0.5)
    close(util.ppmi(C)[0, 1], np.log2(14 / 4), 1e-6)
    util.most_similar("you", word_to_id, id_to_word, C, top=2)
    assert capsys.readouterr().out == "\n[query] you\n goodbye: 0.7071\n i: 0.7071\n"
    util.most_similar("helo", word_to_id, id_to_word, C)
    assert "did you mean 'hello'" in capsys.readouterr().out


def test_contexts():
    contexts, target = util.create_contexts_target(np.arange(6), 2)
    assert contexts.tolist() == [[0, 1, 3, 4], [1, 2, 4, 5]] and target.tolist() == [2, 3]
    close(util.convert_one_hot(contexts, 6), np.eye(6)[contexts])
    with pytest.raises(NextwordError, match="at least 5"):
        util.create_contexts_target([0, 1], 2)


def test_ppmi_of_any_shape():
    close(util.ppmi([[1, 3], [0, 1]]), [[0.322, 0], [0, 0.322]], 1e-3)
    close(util.ppmi([[1, 0, 0], [0, 0, 3]]), [[2, 0, 0], [0, 0, np.log2(4 / 3)]], 1e-6)
    close(util.ppmi(np.zeros((2, 2))), np.zeros((2, 2)))


def test_cosines():
    large = np.array([70000, 0], np.int32)
    close(util.cos_similarity(large, large), 1)
    assert util.cos_similarity([0, 0], [1, 0]) == 0
    close(util.normalize([[3, 4], [0, 0]]), [[0.6, 0.8], [0, 0]])


def test_analogy_ranks_by_cosine(capsys):
    words = ["a", "b", "c", "long", "right"]
    matrix = [[0, 1], [0, 1], [1, 1], [100, 0], [1, 1]]
    util.analogy("a", "b", "c", {w: i for i, w in enumerate(words)}, dict(enumerate(words)), matrix)
    assert capsys.readouterr().out.splitlines()[2:] == [" right: 1.0000", " long: 0.7071"]
