"""What a check returns or raises."""

from dataclasses import dataclass

SLIPS = {
    "transpose": "A transpose is missing, or is one too many. For y = x @ W, "
    "dW = x.T @ dout and dx = dout @ W.T.",
    "sign": "The sign is flipped. Look for a subtraction the wrong way round, or a lost minus.",
    "factor": "It is off by a constant factor. Look for a number that forward has and backward "
    "lacks, or the other way round.",
    "batch size": "There is no division by the batch size. The loss is a mean over N examples, "
    "so its gradient has a 1/N too.",
    "dout ignored": "dout is ignored. By the chain rule, backward multiplies dout by the layer's "
    "own slope.",
    "repeated ids": "Repeated ids are overwritten. dW[ids] = dout and dW[ids] += dout both keep "
    "one occurrence only; np.add.at(dW, ids, dout) adds them all.",
    "piling up": "Gradients pile up across calls. Overwrite the old one, or zero it first.",
    "rebound": "The gradient is rebound, where it should be written in place. A model collects the "
    "arrays once and would never see the new one: write self.grads[0][...] = dW.",
    "bias": "The bias is not summed over the batch. All examples used it: db = dout.sum(axis=0).",
    "in place": "The input is changed in place. It belongs to the caller, who may need it again: "
    "write x = x * 2 rather than x *= 2, or copy it first.",
    "shape": "It has the wrong shape. A gradient has the shape of the array it belongs to.",
    "overflow": "It overflows on large scores. Never take exp of a large number: in a softmax "
    "subtract the maximum first, and write log(1 + exp(x)) as np.logaddexp(0, x).",
}


class CheckFailed(AssertionError):
    """`slip` is a key of SLIPS, or None where the evidence fits none of them."""

    def __init__(self, finding: str, slip: str | None = None) -> None:
        super().__init__(f"{finding}\n{SLIPS[slip]}" if slip else finding)
        self.finding, self.slip = finding, slip


@dataclass(repr=False)
class Report:
    """Text that a notebook shows as it is, whether it is printed or is a cell's last value."""

    text: str

    def __repr__(self) -> str:
        return self.text
