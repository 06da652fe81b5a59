"""Predicting the next word: n-grams, the feed-forward neural language model, and their mixture."""

from ch_nnlm.arpa import write_arpa
from ch_nnlm.counting import count_ngrams
from ch_nnlm.evaluation import Evaluation
from ch_nnlm.fading_nnlm import FadingNNLM
from ch_nnlm.feed_forward import FeedForward
from ch_nnlm.mixture import Mixture
from ch_nnlm.neural_model import NeuralModel
from ch_nnlm.ngram import AddK, Interpolated, KneserNey, NGram
from ch_nnlm.nnlm import NNLM
from ch_nnlm.report import finish_run
from ch_nnlm.run import Run, load_run
from ch_nnlm.settings import PRESETS, Settings
from ch_nnlm.simple_nnlm import SimpleNNLM
from ch_nnlm.training import train_nnlm

__all__ = [
    "AddK",
    "Evaluation",
    "FadingNNLM",
    "FeedForward",
    "Interpolated",
    "KneserNey",
    "Mixture",
    "NGram",
    "NNLM",
    "NeuralModel",
    "PRESETS",
    "Run",
    "Settings",
    "SimpleNNLM",
    "count_ngrams",
    "finish_run",
    "load_run",
    "train_nnlm",
    "write_arpa",
]
