"""A family that is not known, read by the keys that the known ones share."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.attention import Attention
from nodehour.model.config import Config
from nodehour.model.families import parts
from nodehour.model.families.family import family
from nodehour.model.families.latent import in_every_layer, latent_attention, sparse_in_every_layer
from nodehour.model.feed_forward import Experts, FeedForward
from nodehour.model.mixer import Mixer

_EXPERT_COUNTS = ("num_experts", "num_local_experts", "n_routed_experts")
_GATED = dict.fromkeys(("silu", "swish", "swiglu", "geglu"), True) | {"relu2": False, "relu": False}
_GELUS = ("gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh")


def _usual(config: Config) -> Architecture:
    if not config.has("tie_word_embeddings"):  # transformers 4 leaves the tie out of a file when it holds
        config = config.with_defaults(tie_word_embeddings=str(config.get("transformers_version")).startswith("4."))
    return parts.architecture(config, parts.layers(config, _mixers(config), _networks(config)))


def _mixers(config: Config) -> list[Mixer]:
    if not config.get("kv_lora_rank"):
        return [*_attention(config)]
    if config.get("index_topk"):
        return [*sparse_in_every_layer(config)]
    return [*in_every_layer(config, latent_attention(config))]


def _attention(config: Config) -> list[Attention]:
    """Each layer's attention. Where no key says which layers have the window, none does: the cache is no larger."""
    full = parts.attention(config, "head" if config.flag(config.key_used("use_qk_norm", "qk_norm")) else None)
    full = replace(
        full, value_size=config.size("v_head_dim", full.head_size), output_gate=config.flag("attn_output_gate")
    )
    period = config.optional_size(config.key_used("sliding_window_pattern", "global_attn_every_n_layers"))
    config.pass_over("max_window_layers", "sliding_window")
    if config.get("use_sliding_window") is False:
        return [full for _ in parts.sliding_layers(config, parts.never)]
    return parts.windowed(config, full, parts.all_but_every(period) if period else parts.never)


def _is_gated(config: Config) -> bool:
    """Whether the networks have a gate. With GELU, families that use RMSNorm have one and older families do not."""
    key = config.key_used("hidden_act", "hidden_activation", "activation_function")
    return config.choice(key, _GATED | dict.fromkeys(_GELUS, config.has("rms_norm_eps")))


def _networks(config: Config) -> FeedForward | list[FeedForward | Experts]:
    gated = _is_gated(config)

    def dense() -> FeedForward:
        return replace(parts.feed_forward(config, bias=config.flag("mlp_bias")), gated=gated)

    if not config.optional_size(config.key_used(*_EXPERT_COUNTS)):
        return dense()
    config.pass_over("intermediate_size")  # where no layer is dense
    experts = parts.experts(config, "num_experts", config.key_used("moe_intermediate_size", "intermediate_size"))
    shared_count = config.size(config.key_used("n_shared_experts", "num_shared_experts"), 0, least=0)
    shared_width = config.size("shared_expert_intermediate_size", shared_count * experts.width, least=0)
    experts = replace(experts, gated=gated, shared_width=shared_width)
    routed = parts.routed_layers(config, config.key_used("first_k_dense_replace", "num_dense_layers"))
    kept_dense, step = set(config.items("mlp_only_layers", int)), config.size("decoder_sparse_step", 1)
    return [
        experts if is_routed and index not in kept_dense and (index + 1) % step == 0 else dense()
        for index, is_routed in enumerate(routed)
    ]


USUAL = family(_usual, hidden_act="silu")
