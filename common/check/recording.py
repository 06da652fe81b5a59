"""Watching what goes into and out of each layer of a model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from common.check.probe import copied


@dataclass
class Visit:
    name: str  # such as "layers[2] (Affine)"
    layer: Any
    inputs: list[Any] = field(default_factory=list)
    output: Any = None
    dx: Any = None


def listed_layers(model: Any) -> list[Visit]:
    listed = getattr(model, "layers", [])
    keyed = listed.items() if isinstance(listed, dict) else enumerate(listed)
    return [Visit(f"layers[{key!r}] ({type(layer).__name__})", layer) for key, layer in keyed]


@contextmanager
def recording(model: Any) -> Iterator[list[Visit]]:
    """A visit for each layer that the model lists in `layers`, filled in as the model runs."""
    visits = listed_layers(model)
    watched = [visit for visit in visits if hasattr(visit.layer, "__dict__")]
    for visit in watched:
        vars(visit.layer).update(_spies(visit))
    try:
        yield visits
    finally:
        for visit in watched:
            vars(visit.layer).pop("forward", None)
            vars(visit.layer).pop("backward", None)


def _spies(visit: Visit) -> dict[str, Callable[..., Any]]:
    real_forward, real_backward = visit.layer.forward, visit.layer.backward

    def forward(*inputs: Any, **keywords: Any) -> Any:
        visit.inputs = list(map(copied, inputs))
        try:
            output = real_forward(*inputs, **keywords)
        except Exception as error:
            error.add_note(f"in the forward of {visit.name}")
            raise
        visit.output = copied(output)
        return output

    def backward(*dout: Any, **keywords: Any) -> Any:
        dx = real_backward(*dout, **keywords)
        visit.dx = copied(dx)
        return dx

    return {"forward": forward, "backward": backward}
