"""Text on its way to a model: file -> tokens -> Vocabulary -> ids -> windows."""

from common.text.corpus import Corpus, load_corpus
from common.text.generated import Grammar
from common.text.sources import read_sentences
from common.text.tokenizer import BOS, EOS, UNK, tokenize
from common.text.vocabulary import Vocabulary
from common.text.windows import Windows

__all__ = [
    "BOS",
    "Corpus",
    "EOS",
    "Grammar",
    "UNK",
    "Vocabulary",
    "Windows",
    "load_corpus",
    "read_sentences",
    "tokenize",
]
