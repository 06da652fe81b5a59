"""Refusing a built-in network that cannot fit in memory, before it is built."""

from ch_nnlm.models.fading_nnlm import BLOCK_UNITS, RECENT
from ch_nnlm.pipeline.settings import Settings, fades_of
from common.errors import require_memory

SIZES = "`max_vocab`, `embed_size`, `hidden_size`, `context_size` or `batch_size`"


def matrix_weights(vocab_size: int, settings: Settings) -> int:
    """The numbers in the network's matrices."""
    V, T, D, H = vocab_size, settings.context_size, settings.embed_size, settings.hidden_size
    if settings.network != "plain":
        inputs = (min(settings.recent or RECENT, T) + len(fades_of(settings))) * D
        first = inputs * 2 * H + (H + inputs * settings.direct) * D
        return V * D + first + (settings.blocks or 0) * 3 * BLOCK_UNITS * D
    width = H + T * D * settings.direct
    return V * D + T * D * H + (width * D * (width != D) if settings.tied else width * V)


def require_network_fits(vocab_size: int, settings: Settings) -> None:
    batch = max(1024, settings.batch_size or 0)
    scored = min(vocab_size, settings.samples + batch if settings.softmax == "sampled" else 2**62)
    hidden = settings.hidden_size + BLOCK_UNITS * (settings.blocks or 0)
    width = scored + 6 * settings.context_size * settings.embed_size + 12 * hidden
    require_memory(40 * matrix_weights(vocab_size, settings) + 4 * batch * width, f"lower {SIZES}")
