"""The parts that most families spell alike."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal

from nodehour.model.architecture import Architecture
from nodehour.model.attention import Attention
from nodehour.model.config import MAX_CONTEXT, MAX_LAYERS, Config
from nodehour.model.feed_forward import Experts, FeedForward
from nodehour.model.layer import Layer
from nodehour.model.mixer import Mixer


def hidden_size(config: Config) -> int:
    # GPT-2 says n_embd; BLOOM says n_embed.
    return config.size(config.key_used("hidden_size", "n_embd", "n_embed"))


def layer_count(config: Config) -> int:
    return config.size(config.key_used("num_hidden_layers", "n_layer"), most=MAX_LAYERS)


def head_count(config: Config) -> int:
    return config.size(config.key_used("num_attention_heads", "n_head"))


def kv_head_count(config: Config, key: str, heads: int, fallback: int) -> int:
    kv_heads = config.size(key, fallback)
    if heads % kv_heads:
        raise config.error(key, f"a number that divides the {heads} query heads")
    return kv_heads


def attention(config: Config, qk_norm: Literal["head", "full"] | None = None, *, bias: bool | None = None) -> Attention:
    """Full attention of the config's sizes. `bias` overrides attention_bias, for a family that ignores that key."""
    hidden, heads = hidden_size(config), head_count(config)
    if not config.has("head_dim") and hidden % heads:
        key = config.key_used("num_attention_heads", "n_head")
        raise config.error(key, f"a number that divides the hidden size of {hidden:,}, or a head_dim")
    head_size = config.size("head_dim", hidden // heads)
    bias = config.flag("attention_bias") if bias is None else bias
    return Attention(
        heads=heads,
        kv_heads=kv_head_count(config, "num_key_value_heads", heads, fallback=heads),
        head_size=head_size,
        value_size=head_size,
        qkv_bias=bias,
        output_bias=bias,
        qk_norm=qk_norm,
    )


def window(config: Config) -> int | None:
    return config.optional_size("sliding_window", most=MAX_CONTEXT)


def sliding_layers(config: Config, usually: Callable[[int], bool]) -> list[bool]:
    """Whether each layer slides: by layer_types, or else by the family's usual pattern."""
    count = layer_count(config)
    stated = config.per_layer("layer_types", count, {"full_attention": False, "sliding_attention": True})
    return stated or [usually(index) for index in range(count)]


def windowed(config: Config, full: Attention, usually: Callable[[int], bool]) -> list[Attention]:
    sliding = replace(full, window=window(config))
    return [sliding if slides else full for slides in sliding_layers(config, usually)]


def refuse_other_layer_kinds(config: Config) -> None:
    """This raises `InputError` if layer_types lists other than full attention, for families that ignore that key."""
    config.per_layer("layer_types", layer_count(config), {"full_attention": True})


def all_but_every(period: int) -> Callable[[int], bool]:
    return lambda index: (index + 1) % period != 0


def always(index: int) -> bool:
    return True


def never(index: int) -> bool:
    return False


def feed_forward(config: Config, *, bias: bool = False) -> FeedForward:
    return FeedForward(width=config.size("intermediate_size"), bias=bias)


def experts(config: Config, count_key: str, width_key: str, shared_width: int = 0) -> Experts:
    # transformers takes any of these names for the count, and saves some families under another than it read.
    count = config.size(config.key_used(count_key, "num_local_experts", "num_experts", "n_routed_experts"))
    active_key = config.key_used("num_experts_per_tok", "num_experts_per_token", "top_k_experts")
    active = config.size(active_key, most=count)
    return Experts(count=count, active=active, width=config.size(width_key), shared_width=shared_width)


def routed_layers(config: Config, dense_layers_key: str = "first_k_dense_replace") -> list[bool]:
    """Whether each layer has experts. The first few are dense, unless a list says otherwise."""
    count = layer_count(config)
    first = config.size(dense_layers_key, 0, least=0)
    stated = config.per_layer("mlp_layer_types", count, {"dense": False, "sparse": True})
    if isinstance(config.get("moe_layer_freq"), list):  # MiMo-V2-Flash lists a 0 or 1 for each layer
        stated, step = stated or config.per_layer("moe_layer_freq", count, {0: False, 1: True}), 1
    else:
        step = config.size("moe_layer_freq", 1)
    return stated or [index >= first and index % step == 0 for index in range(count)]


def layers(
    config: Config,
    mixers: Iterable[Mixer | None],
    networks: FeedForward | Experts | list[FeedForward | Experts],
    norm_vectors: int = 2,
) -> list[Layer]:
    """A layer for each mixer, with one feed-forward network for all or one for each."""
    hidden = hidden_size(config)
    each = networks if isinstance(networks, list) else [networks] * layer_count(config)
    return [
        Layer(
            hidden_size=hidden,
            mixer=mixer,
            feed_forward=network if isinstance(network, FeedForward) else None,
            experts=network if isinstance(network, Experts) else None,
            norm_vectors=norm_vectors,
        )
        for mixer, network in zip(mixers, each, strict=True)
    ]


def architecture(config: Config, layers: list[Layer], *, final_norm_vectors: int = 1, extra: int = 0) -> Architecture:
    context_key = config.key_used("max_position_embeddings", "n_positions", "model_max_length")
    stated_context = config.optional_size(context_key, most=MAX_CONTEXT)
    context = stated_context and max(stated_context, _yarn_context(config, stated_context))
    return Architecture(
        family=config.model_type(),
        hidden_size=hidden_size(config),
        vocab_size=config.size("vocab_size"),
        max_context=context,
        context_before_yarn=None if context == stated_context else stated_context,
        layers=tuple(layers),
        tied=config.flag("tie_word_embeddings"),
        final_norm_vectors=final_norm_vectors,
        extra_parameters=extra,
    )


def _yarn_context(config: Config, stated_context: int) -> int:
    """The tokens that a YaRN block reaches, or 0. Qwen's recipe adds one and leaves the stated limit as it was."""
    key = config.key_used("rope_scaling", "rope_parameters", "yarn")  # the last is Mistral's
    if not isinstance(config.get(key), dict):
        return 0
    rope = config.child(key)
    if isinstance(rope.get("full_attention"), dict):  # transformers 5 has a block for each kind of layer
        rope = rope.child("full_attention")
    is_yarn = key == "yarn" or rope.get(rope.key_used("rope_type", "type")) in ("yarn", "deepseek_yarn")
    if not is_yarn or not rope.has("factor"):
        return 0
    trained = rope.size("original_max_position_embeddings", stated_context, most=MAX_CONTEXT)
    return int(trained * rope.number("factor", most=4096))
