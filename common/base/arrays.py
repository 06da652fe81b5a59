"""Checks on arrays, kept here so that they do not bury the maths in the layers.

Axis letters everywhere: N examples, T context words, V vocabulary, D embedding, H hidden.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from common.errors import NextwordError, require_counts

Array: TypeAlias = np.ndarray[Any, Any]

ONE_ROW = (
    "If these are sentences, make one text of them, with spaces between the tokens and a sentence "
    "a line. vocab.encode(text) gives its ids"
)


def check_weight(W: Array, name: str, ndim: int) -> None:
    if not isinstance(W, np.ndarray) or W.dtype.kind != "f":
        given = W.dtype if isinstance(W, np.ndarray) else type(W).__name__
        raise NextwordError(
            f"{name} must be a NumPy array of floats, not {given}: small updates would be lost. "
            f"Use np.array({name}, dtype=np.float32)"
        )
    if W.ndim != ndim:
        raise NextwordError(f"{name} must be {ndim}-dimensional, but has shape {W.shape}")


def check_bias(b: Array, size: int) -> None:
    check_weight(b, "b", 1)
    if b.shape != (size,):
        raise NextwordError(
            f"b has shape {b.shape}, but W has {size} outputs, so b needs shape ({size},). "
            "Is W transposed?"
        )


def check_gamma_and_beta(gamma: Array, beta: Array) -> None:
    check_weight(gamma, "gamma", 1)
    check_weight(beta, "beta", 1)
    if gamma.shape != beta.shape:
        raise NextwordError(f"gamma {gamma.shape} and beta {beta.shape} must have one shape")


def check_recurrent(W_x: Array, W_h: Array, b: Array, parts: int) -> None:
    check_weight(W_x, "W_x", 2)
    check_weight(W_h, "W_h", 2)
    check_weight(b, "b", 1)
    if not W_x.shape[1] == W_h.shape[1] == len(b) == parts * len(W_h):
        width = f"{parts}H" if parts > 1 else "H"
        raise NextwordError(
            f"W_x, W_h and b must have shapes (D, {width}), (H, {width}) and ({width},), but have "
            f"{W_x.shape}, {W_h.shape} and {b.shape}"
        )


def check_attention(heads: int, **weights: Array) -> None:
    require_counts(heads=heads)
    for name, W in weights.items():
        check_weight(W, name, 2)
        D = len(weights["W_q"])
        if W.shape != (D, D):
            raise NextwordError(f"{name} must have shape (D, D) = {(D, D)}, but has {W.shape}")
    if D % heads:
        raise NextwordError(f"vectors of {D} numbers cannot be shared equally by {heads} heads")


def as_array(x: ArrayLike) -> Array:
    """`np.asarray`, whose own error for rows of different lengths does not say what to pass."""
    try:
        return np.asarray(x)
    except ValueError:
        raise NextwordError(
            f"expected an array, but got rows of different lengths. {ONE_ROW}"
        ) from None


def as_floats(x: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """x as floats: of `dtype` if one is given, else of its own precision."""
    x = as_array(x)
    if x.dtype is dtype or (dtype is None and x.dtype.kind == "f"):
        return x
    if x.dtype.kind not in "fiub":
        raise NextwordError(f"expected numbers, got {x.dtype}: are there words or None among them?")
    return x.astype(np.float64 if dtype is None else dtype, copy=False)


def as_input(x: ArrayLike, W: Array) -> Array:
    """x, ready for `x @ W`."""
    x = as_floats(x, W.dtype)
    if x.shape[-1:] != W.shape[:1]:
        raise NextwordError(
            f"the input has shape {x.shape}, but a weight of shape {W.shape} needs a last axis of "
            f"{len(W)}. Is W transposed, or are these ids where vectors are expected?"
        )
    return x


def as_sequences(x: ArrayLike, W: Array) -> Array:
    """x (N, T, D), ready for `x @ W`."""
    if np.ndim(x) != 3 or 0 in np.shape(x):
        raise NextwordError(
            f"the input has shape {np.shape(x)}, but this layer reads N sequences of T vectors, "
            f"shape (N, T, {len(W)}). For one sequence, pass x[None]"
        )
    return as_input(x, W)


def as_ids(ids: ArrayLike, vocab_size: int) -> Array:
    """Whole numbers from 0 to V-1. NumPy alone would read -1 as the last word."""
    ids = as_array(ids)
    if ids.size == 0:
        return ids.astype(np.intp)
    if ids.dtype.kind not in "iu":
        raise NextwordError(
            f"ids must be integers, got {ids.dtype} such as {ids.ravel()[:1].tolist()[0]!r}. "
            f"Was a word left unencoded, or missing from the vocabulary (None)? {ONE_ROW}"
        )
    # Read as unsigned, a negative id is huge, so one maximum checks both ends.
    if np.maximum.reduce(ids.astype(np.uint64), None) >= vocab_size:
        bad = ids[(ids < 0) | (ids >= vocab_size)].flat[0]
        raise NextwordError(
            f"id {bad} is out of range: expected 0 to {vocab_size - 1}. "
            "Were the ids made with another vocabulary?"
        )
    return ids


def as_targets(t: ArrayLike, shape: tuple[int, ...], vocab_size: int) -> Array:
    """One id for each example, flattened. `shape` is the input's without its last axis."""
    t = as_array(t)
    if t.shape != shape:
        raise NextwordError(
            f"the labels have shape {t.shape}, but the input needs one id for each example, "
            f"shape {shape}. Do inputs and labels come from the same batch?"
        )
    require_examples(t)
    return as_ids(t, vocab_size).ravel()


def as_distributions(t: ArrayLike, dtype: DTypeLike | None) -> Array:
    t = as_floats(t, dtype)
    require_examples(t)
    if not (t.min() >= 0 and np.abs(t.sum(axis=-1) - 1).max() < 1e-3):
        raise NextwordError(
            f"labels with the scores' shape {t.shape} are read as distributions, but their rows "
            f"are not probabilities that sum to 1. Ids would have shape {t.shape[:-1]}"
        )
    return t


def as_one_hot(t: ArrayLike, y: Array) -> Array:
    """Labels in the shape of y, (..., V). They come as ids (...) or as distributions (..., V)."""
    if np.shape(t) == y.shape:
        return as_distributions(t, y.dtype)
    ids = as_targets(t, y.shape[:-1], y.shape[-1])
    one_hot = np.zeros((len(ids), y.shape[-1]), y.dtype)
    one_hot[np.arange(len(ids)), ids] = 1
    return one_hot.reshape(y.shape)


def as_probabilities(t: ArrayLike, x: Array) -> Array:
    """Yes-or-no labels, one for each score of x."""
    t = as_floats(t, x.dtype)
    if t.shape != x.shape:
        raise NextwordError(
            f"the labels have shape {t.shape}, but each score needs one: shape {x.shape}. "
            "Reshape one of them"
        )
    require_examples(t)
    if not (t.min() >= 0 and t.max() <= 1):
        raise NextwordError(f"labels must run from 0 (no) to 1 (yes), not {t.min()} to {t.max()}")
    return t


def as_negatives(ids: ArrayLike, examples: int, vocab_size: int) -> Array:
    ids = rows(as_ids(np.atleast_1d(ids), vocab_size))
    if len(ids) != examples:
        raise NextwordError(f"expected {examples} rows of negatives, got shape {ids.shape}")
    return ids


def as_contexts(contexts: ArrayLike, size: int) -> Array:
    contexts = np.asarray(contexts)
    if contexts.shape[-1:] != (size,):
        raise NextwordError(
            f"the contexts have shape {contexts.shape}, but this model reads {size} ids for each "
            f"example, shape (N, {size})"
        )
    return contexts


def require_examples(t: Array) -> None:
    if t.size == 0:
        raise NextwordError("the batch is empty, so it has no mean loss")


def rows(x: Array) -> Array:
    """x with its leading axes merged: (..., D) -> (N, D)."""
    return x if x.ndim == 2 else x.reshape(-1, x.shape[-1])


def sort_with_order(keys: Array) -> tuple[Array, Array]:
    """(keys[order], order) for order = argsort(keys). Equal keys keep their order.

    Sorting is several times as quick as argsort, so each key carries its place in its low bits.
    """
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    packed = keys << bits | np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1
