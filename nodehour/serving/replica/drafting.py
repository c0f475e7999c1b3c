"""Speculation's draft layer, and how many of its guesses the model accepts."""

from dataclasses import replace
from functools import lru_cache

from nodehour.model import Architecture, FeedForward

ACCEPTANCE_SOURCE = "https://github.com/SemiAnalysisAI/InferenceX/tree/843c625/golden_al_distribution"
# Tokens that a step yields, by the number drafted. These are DeepSeek V4 Pro's on SPEED-Bench's coding prompts, the
# lowest of four published models; 4 is halfway between its neighbours. More drafts gained nothing there.
_ACCEPTANCE_LENGTHS = (1, 1.79, 2.27, 2.49, 2.52, 2.55)


def usual_acceptance_length(drafts: int) -> float:
    return _ACCEPTANCE_LENGTHS[min(drafts, len(_ACCEPTANCE_LENGTHS) - 1)]


@lru_cache(maxsize=64)
def with_draft_layer(model: Architecture) -> Architecture:
    """Returns the model with the layer that drafts: its own MTP head, or else an EAGLE one, which has no experts."""
    last = next((layer for layer in reversed(model.layers) if layer.kv_bytes_per_token()), model.layers[-1])
    added = [last]
    if model.experts and not model.mtp_layers:
        width = model.experts.active * model.experts.width + model.experts.shared_width
        added = [replace(last, experts=None, feed_forward=FeedForward(width=width))]
    elif model.experts and not last.experts:  # Nemotron-H keeps attention and experts in layers of their own
        added.append(next(layer for layer in model.layers if layer.experts))
    joining = 2 * model.hidden_size**2  # the matrix that joins a token's embedding to the hidden state
    return replace(model, layers=(*model.layers, *added), extra_parameters=model.extra_parameters + joining)
