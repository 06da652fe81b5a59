"""The PyTorch side of `tutorials.py`. The first two follow the settings that their authors give.

Each takes training ids and the vocabulary's size, and trains. It returns a function that gives the
perplexity of other ids.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from common.base.arrays import Array
from common.text import EOS

Perplexity = Callable[[Array], float]


def shifted(ids: Array) -> tuple[Any, Any]:
    """(inputs, targets). The end of a sentence stands before the first token."""
    tokens = torch.tensor(np.append(EOS, ids)).long()
    return tokens[:-1], tokens[1:]


def small_gpt(ids: Array, V: int) -> Perplexity:
    """nanoGPT's recipe for a CPU (Karpathy, 2023)."""
    layers, heads, D, T, N, steps, warm_up = 4, 4, 128, 64, 12, 2000, 100

    def linear(inputs: int, outputs: int, std: float = 0.02) -> Any:
        layer = nn.Linear(inputs, outputs, bias=False)
        nn.init.normal_(layer.weight, std=std)
        return layer

    norm, joining = partial(nn.LayerNorm, D, bias=False), 0.02 / math.sqrt(2 * layers)
    blocks: Any = [
        nn.ModuleList(
            [
                nn.Sequential(norm(), linear(D, 3 * D)),
                linear(D, D, joining),
                nn.Sequential(norm(), linear(D, 4 * D), nn.GELU(), linear(4 * D, D, joining)),
            ]
        )
        for _ in range(layers)
    ]
    table, positions, last_norm = linear(D, V), linear(D, T), norm()
    optimizer = adamw(nn.ModuleList([*blocks, table, positions, last_norm]), beta2=0.99)

    def scores(x: Any) -> Any:
        h = F.embedding(x, table.weight) + positions.weight[: x.shape[1]]
        for into_heads, out_of_heads, feed_forward in blocks:
            q, k, v = into_heads(h).view(*x.shape, 3, heads, -1).permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
            h = h + out_of_heads(attended.transpose(1, 2).flatten(2))
            h = h + feed_forward(h)
        return table(last_norm(h))

    x, t = shifted(ids)
    for step in range(steps):
        cosine = (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2
        set_lr(optimizer, 1e-3 * ((step + 1) / warm_up if step < warm_up else 0.1 + 0.9 * cosine))
        places = torch.randint(len(x) - T, (N, 1)) + torch.arange(T)
        learn(F.cross_entropy(scores(x[places]).flatten(0, 1), t[places].ravel()), optimizer, 1)

    @torch.inference_mode()
    def perplexity(ids: Array) -> float:
        """In sequences that overlap by half, so that each token has 32 or more before it."""
        (x, t), total = shifted(ids), 0.0
        for start in range(0, len(x), T // 2):
            new = t[start : start + T // 2]
            seen = x[None, max(0, start - T // 2) : start + T // 2]
            total += F.cross_entropy(scores(seen)[0, -len(new) :], new, reduction="sum").item()
        return math.exp(total / len(t))

    return perplexity


def textbook_lstm(ids: Array, V: int) -> Perplexity:
    """Chapter 6 of Saitoh's Deep Learning from Scratch 2. The state runs on between batches."""
    H, N, T, epochs = 100, 20, 35, 4
    table, lstm, output = nn.Embedding(V, H), nn.LSTM(H, H), nn.Linear(H, V)
    nn.init.normal_(table.weight, std=0.01)
    for W in (*lstm.parameters(), *output.parameters()):
        nn.init.normal_(W, std=H**-0.5 if W.ndim == 2 else 0)
    optimizer = torch.optim.SGD(nn.ModuleList([table, lstm, output]).parameters(), lr=20)
    x, t = (part[: len(part) // N * N].view(N, -1).T for part in shifted(ids))
    state = None
    for _ in range(epochs):
        for x_batch, t_batch in zip(x.split(T), t.split(T)):
            h, (last_h, last_c) = lstm(table(x_batch), state)
            state = last_h.detach(), last_c.detach()
            learn(F.cross_entropy(output(h.flatten(0, 1)), t_batch.ravel()), optimizer, 0.25)
    return partial(in_one_run, table, lstm, output)


def tuned_lstm(ids: Array, V: int) -> Perplexity:
    """No tutorial, but our own best: tied weights, a unigram bias, sampled softmax and AdamW."""
    D, H, N, T, epochs, samples = 128, 192, 32, 32, 2, 512
    table, lstm = nn.Embedding(V, D), nn.LSTM(D, H)
    down, output = nn.Linear(H, D, bias=False), nn.Linear(D, V)
    counts = torch.tensor(np.bincount(ids, minlength=V) + 1.0).float()
    p, q = counts / counts.sum(), counts**0.75 / (counts**0.75).sum()
    nn.init.normal_(table.weight, std=0.1)
    nn.init.normal_(lstm.weight_ih_l0, std=3 * D**-0.5)
    lstm.bias_ih_l0.data[H : 2 * H] = 1  # the forget gate
    output.weight, output.bias.data = table.weight, p.log()
    optimizer = adamw(nn.ModuleList([table, lstm, down, output]))
    log_inclusion = (1 - (1 - q) ** samples * (1 - p) ** (N * T - T)).log()
    (x, t), edges = shifted(ids), q.cumsum(0)[:-1]
    cuts = [torch.randperm(len(x) // T - 1) * T + torch.randint(T, ()) for _ in range(epochs)]
    batches = torch.cat(cuts).split(N)
    for step, starts in enumerate(batches):
        set_lr(optimizer, 0.01 * (1 - step / len(batches)))
        places = starts + torch.arange(T)[:, None]
        drawn = torch.searchsorted(edges, torch.rand(samples))
        words, columns = torch.cat([t[places].ravel(), drawn]).unique(return_inverse=True)
        columns = columns[: places.numel()].view(places.shape)
        # One look-up for both ends, so that the table has just one gradient to fill.
        rows = table(torch.cat([x[places].ravel(), words]))
        inputs, W = rows.split([places.numel(), len(words)])
        h = down(lstm(inputs.view(*places.shape, D))[0])
        # A word of an example's own sequence was sure to be a candidate.
        correction = log_inclusion[words].repeat(len(starts), 1).scatter(1, columns.T, 0)
        scores = h @ W.T + (output.bias[words] - correction)
        learn(F.cross_entropy(scores.flatten(0, 1), columns.ravel()), optimizer)
    return partial(in_one_run, table, lstm, nn.Sequential(down, output))


def adamw(model: Any, beta2: float = 0.999) -> Any:
    """The matrices decay, and the biases and gains do not."""
    groups = [
        {"params": [W for W in model.parameters() if W.ndim == ndim], "weight_decay": decay}
        for ndim, decay in ((2, 0.1), (1, 0.0))
    ]
    return torch.optim.AdamW(groups, betas=(0.9, beta2), fused=True)


def set_lr(optimizer: Any, lr: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = lr


def learn(loss: Any, optimizer: Any, max_norm: float | None = None) -> None:
    optimizer.zero_grad()
    loss.backward()
    if max_norm:
        weights = [W for group in optimizer.param_groups for W in group["params"]]
        nn.utils.clip_grad_norm_(weights, max_norm, foreach=True)
    optimizer.step()


@torch.inference_mode()
def in_one_run(table: Any, lstm: Any, output: Any, ids: Array) -> float:
    x, t = shifted(ids)
    blocks = zip(lstm(table(x))[0].split(256), t.split(256))
    total = sum(F.cross_entropy(output(h), block, reduction="sum").item() for h, block in blocks)
    return math.exp(total / len(t))
