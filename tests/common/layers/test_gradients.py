"""Every layer against finite differences, the contract, and PyTorch."""

import numpy as np
import pytest
from oracles import close, numeric_gradient

from common import layers as L
from common.check import check_layer
from common.errors import NextwordError

V, D, H = 7, 4, 6
COUNTS = np.arange(1, V + 1)


def cases(rng, leading):
    """Each layer with its inputs."""
    W, b, table = rng.normal(size=(D, V)), rng.normal(size=V), rng.normal(size=(V, D))
    x, ids = rng.normal(size=(*leading, D)), rng.integers(V, size=leading)
    soft = rng.dirichlet(np.ones(V), size=leading)
    return {
        "MatMul": (L.MatMul(W), x),
        "Affine": (L.Affine(W, b), x),
        "Embedding": (L.Embedding(table), ids),
        "sparse Embedding": (L.Embedding(table, sparse=True), ids),
        "fast Embedding": (L.FastEmbedding(table), ids),
        "Flatten": (L.Flatten(), rng.normal(size=(*leading, 2, D))),
        "Tanh": (L.Tanh(), x),
        "Sigmoid": (L.Sigmoid(), x),
        "Relu": (L.Relu(), x),
        "GatedRelu": (L.GatedRelu(), x),
        "GatedSilu": (L.GatedSilu(), x),
        "Softmax": (L.Softmax(), x),
        "Dropout": (L.Dropout(0.3, rng=1), x),
        "Sequential": (L.Sequential(L.Affine(W, b), L.Tanh(), L.MatMul(table)), x),
        "Residual": (L.Residual(L.Affine(W, b), L.Tanh(), L.MatMul(table)), x),
        "LayerNorm": (L.LayerNorm(*table[:2].copy()), x),
        "BatchNorm": (L.BatchNorm(*table[:2].copy()), x),
        "Shortcut": (L.Shortcut(L.Affine(W, b), L.Tanh()), x),
        "SoftmaxWithLoss": (L.SoftmaxWithLoss(), x @ W, ids),
        "soft SoftmaxWithLoss": (L.SoftmaxWithLoss(), x @ W, soft),
        "SigmoidWithLoss": (L.SigmoidWithLoss(), x, rng.random(x.shape)),
        "AffineSoftmaxWithLoss": (L.AffineSoftmaxWithLoss(W, b), x, ids),
        "soft AffineSoftmaxWithLoss": (L.AffineSoftmaxWithLoss(W, b), x, soft),
        "SampledSoftmaxLoss": (L.SampledSoftmaxLoss(table, b, COUNTS, 3, rng=1), x, ids),
        "sparse SampledSoftmaxLoss": (
            L.SampledSoftmaxLoss(table, b, COUNTS, 3, sparse=True, rng=1),
            x,
            ids,
        ),
        "NegativeSamplingLoss": (L.NegativeSamplingLoss(table, COUNTS, 3, rng=1), x, ids),
        "sparse NegativeSamplingLoss": (
            L.NegativeSamplingLoss(table, COUNTS, sparse=True, rng=1),
            x,
            ids,
        ),
    }


NAMES = list(cases(np.random.default_rng(0), ()))


@pytest.mark.parametrize("leading", [(), (5,), (3, 2)])
@pytest.mark.parametrize("name", NAMES)
def test_backward_equals_finite_differences(name, leading, rng):
    layer, x, *labels = cases(rng, leading)[name]

    def forward():
        layer.rng = np.random.default_rng(1)
        return layer.forward(x, *labels)

    dout = rng.normal(size=np.shape(forward()))
    dx, grads = layer.backward(dout), [np.array(grad) for grad in layer.grads]
    for array, gradient in [(x, dx), *zip(layer.params, grads)]:
        if gradient is not None:
            close(gradient, numeric_gradient(lambda: np.sum(dout * forward()), array), 1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_contract(name, rng):
    layer, x, *labels = cases(rng, (5,))[name]
    with pytest.raises(NextwordError, match="before forward"):
        layer.backward(1.0)
    assert "passes" in str(check_layer(layer, x, *labels))
    dout = rng.normal(size=np.shape(layer.forward(x, *labels)))
    first, second = layer.backward(dout), layer.backward(dout)
    if first is not None:
        assert not np.shares_memory(first, second) and not np.shares_memory(first, dout)
    with pytest.raises(NextwordError, match="shape"):
        layer.backward(np.ones((1, 1)))


@pytest.mark.parametrize("name", [n for n in NAMES if "Sampl" not in n and n != "Dropout"])
def test_agrees_with_pytorch(name, rng, torch):
    F = torch.nn.functional
    formulas = {
        "MatMul": lambda x, W: x @ W,
        "Affine": lambda x, W, b: F.linear(x, W.T, b),
        "Embedding": F.embedding,
        "Flatten": lambda x: x.flatten(-2),
        "Tanh": torch.tanh,
        "Sigmoid": torch.sigmoid,
        "Relu": torch.relu,
        "GatedSilu": lambda x: x[:, :2] * x[:, :2].sigmoid() * x[:, 2:],
        "GatedRelu": lambda x: x[:, :2].relu() * x[:, 2:],
        "Softmax": lambda x: x.softmax(-1),
        "Sequential": lambda x, W, b, U: (x @ W + b).tanh() @ U,
        "Residual": lambda x, W, b, U: x + (x @ W + b).tanh() @ U,
        "LayerNorm": lambda x, gamma, beta: F.layer_norm(x, [D], gamma, beta),
        "BatchNorm": lambda x, gamma, beta: F.batch_norm(x, None, None, gamma, beta, True),
        "Shortcut": lambda x, W, b: torch.cat([(x @ W + b).tanh(), x], -1),
        "SoftmaxWithLoss": F.cross_entropy,
        "SigmoidWithLoss": F.binary_cross_entropy_with_logits,
        "AffineSoftmaxWithLoss": lambda x, t, W, b: F.cross_entropy(x @ W + b, t),
    }
    layer, *inputs = cases(rng, (5,))[name]
    tensors = [torch.tensor(a, requires_grad=a.dtype.kind == "f") for a in [*inputs, *layer.params]]
    theirs = formulas[name.split()[-1]](*tensors)
    close(layer.forward(*inputs), theirs.detach().numpy(), 1e-12)
    dout = rng.normal(size=theirs.shape)
    theirs.backward(torch.tensor(dout))
    for ours, tensor in zip(
        [layer.backward(dout), *layer.grads], [tensors[0], *tensors[len(inputs) :]]
    ):
        if ours is not None:
            close(ours, tensor.grad.numpy(), 1e-12)
