"""Word vectors: counting a whole corpus, beside guessing a word from its context."""

from ch_inference.blocks import Blocks
from ch_inference.run import Run, load_run
from ch_inference.settings import Settings
from ch_inference.simple_cbow import SimpleCBOW
from ch_inference.simple_skip_gram import SimpleSkipGram
from ch_inference.training import train_vectors
from ch_inference.word2vec import CBOW, SkipGram

__all__ = [
    "Blocks",
    "CBOW",
    "Run",
    "Settings",
    "SimpleCBOW",
    "SimpleSkipGram",
    "SkipGram",
    "load_run",
    "train_vectors",
]
