"""The guard on a family that is not known: every key of its config must be either read, or known not to matter."""

import re

from nodehour.errors import InputError, quoted
from nodehour.model.architecture import Architecture
from nodehour.model.config import Config

_NO_BEARING_ON_SIZE = re.compile(
    "|".join(
        (
            # The file, the tokenizer and generation
            r"^_|^(model_type|architectures|auto_map|(torch_)?dtype|use_cache|cache_implementation|return_dict)$",
            r"_version$|^transformers|_token_(ids?|index)$|^(pad|eos|bos)_id$|tokenizer|label|^problem_type$",
            r"^(temperature|top_[pk]|typical_p|do_sample|num_return_sequences|(max|min)_length)$|^num_beam",
            r"_penalty$|logits_to_keep|^unsloth",
            r"quantization|^compression_config$|implementation$|flash_att|^chunk_size_feed_forward$",
            # Training
            r"dropout|pdrop|^init|_init_|_std$|loss|_coeff?$|jitter|^output_(router|attentions|hidden)|checkpointing",
            r"^(pretraining_tp|ep_size|seq_aux|use_grouped_mm)$",
            # Positions, and constants that scale or clip values
            r"(^|_)m?rope(_|$)|rotary|^alibi$|^original_max_position|eps(ilon)?$|softcap|^clip_|^swiglu_(limit|alpha)$",
            r"^(attention|embedding|residual|logits?|routed?|routed_scaling)_(multiplier|scale|scaling|factor)$",
            r"^(query_pre_attn_scalar|scale_emb|scale_depth|dim_model_base|mup_enabled)$",
            # Norms and biases, which are thousandths of a model
            r"norm(?!al)|(^|_)bias$",
            # How a router chooses, and layers that draft tokens, which are not loaded by default
            r"^(topk_(group|method)|n_group|num_(expert|limited)_groups|scor(e|ing)_func(tion)?)$|router_dtype$",
            r"(^|_)mtp(_|$)|nextn",
        )
    )
)
# Beside a text_config, these describe images and the small projector.
_ABOUT_IMAGES = re.compile(r"image|video|vision|projector|^mm_|spatial_merge|downsample")
# A switch that is off adds nothing to a model, unless it is one of these.
_MATTERS_WHEN_OFF = re.compile(r"gated|glu|causal")
_MOST_KEYS_NAMED = 8


def reason_to_confirm(model: Architecture, model_type: str, like: str | None, outer: Config, text: Config) -> str:
    """How the model was sized, with the keys that its size rests on. `like` is the known family it was read as.

    A key that was not read and could change the size raises `InputError`.
    """
    for level in {outer.path: outer, text.path: text}.values():
        keys = (key for key in level.unread_keys() if level is text or not _ABOUT_IMAGES.search(key))
        unread = [key for key in keys if _could_change_size(level, key)]
        if unread:
            more = f" and {len(unread) - _MOST_KEYS_NAMED:,} more" if len(unread) > _MOST_KEYS_NAMED else ""
            named = ", ".join(map(quoted, unread[:_MOST_KEYS_NAMED])) + more
            raise refusal(
                model_type, f"{level.path}.model_type", f"{named} could change its size in ways not read here"
            )
    relied_on = ", ".join(key for key in text.read_keys() if key != "model_type")
    tower = " Its vision tower is a rough estimate." if model.non_language_parameters else ""
    sized_as = like or _described(model)
    return (
        f"The family {quoted(model_type)} is not known. It is sized as {sized_as}, from these keys: {relied_on}.{tower}"
    )


def _described(model: Architecture) -> str:
    """What was assumed of a usual decoder where keys may not say."""
    network = model.layers[-1].experts or model.layers[-1].feed_forward
    kind = "gated" if network and network.gated else "plain"
    return f"a usual decoder with {kind} networks" + (" and a tied head" if model.tied else " and an untied head")


def refusal(model_type: str, field: str, problem: str) -> InputError:
    """The error for an unknown family that cannot be sized."""
    return InputError(field, f"{problem}. The family {quoted(model_type)} is not known, so type its shape by hand")


def _could_change_size(config: Config, key: str) -> bool:
    # A link carries each value that is looked at, so one with no bearing, such as a folder's name, is not.
    if _NO_BEARING_ON_SIZE.search(key[:200]):
        return False
    value = config.peek(key)
    return bool(_MATTERS_WHEN_OFF.search(key)) if value is False else bool(value)
