"""Mixtures of experts with ordinary attention."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.config import MAX_CONTEXT, Config
from nodehour.model.families import parts
from nodehour.model.families.family import MIXTRAL_NAMES, ModuleNames, family
from nodehour.model.feed_forward import Experts, FeedForward


def qwen_networks(config: Config, *, shared: bool) -> list[FeedForward | Experts]:
    shared_width = config.size("shared_expert_intermediate_size", least=0) if shared else 0
    experts = replace(parts.experts(config, "num_experts", "moe_intermediate_size", shared_width), shared_gate=shared)
    dense, step = set(config.items("mlp_only_layers", int)), config.size("decoder_sparse_step", 1)
    return [
        parts.feed_forward(config) if index in dense or (index + 1) % step else experts
        for index in range(parts.layer_count(config))
    ]


def deepseek_experts(config: Config) -> Experts:
    shared = config.optional_size(config.key_used("n_shared_experts", "num_shared_experts")) or 0
    experts = parts.experts(config, "n_routed_experts", "moe_intermediate_size")
    return replace(experts, shared_width=shared * experts.width)


def deepseek_networks(config: Config, dense_layers_key: str = "first_k_dense_replace") -> list[FeedForward | Experts]:
    routed = parts.routed_layers(config, dense_layers_key)
    return [deepseek_experts(config) if has_experts else parts.feed_forward(config) for has_experts in routed]


def _local_experts(config: Config) -> Experts:
    return parts.experts(config, "num_local_experts", "intermediate_size")


def _mixtral(config: Config) -> Architecture:
    mixers = parts.windowed(config, parts.attention(config, bias=False), parts.always)
    return parts.architecture(config, parts.layers(config, mixers, _local_experts(config)))


def _olmoe(config: Config) -> Architecture:
    mixers = parts.windowed(config, parts.attention(config, "full"), parts.never)
    return parts.architecture(config, parts.layers(config, mixers, _local_experts(config)))


def _afmoe(config: Config) -> Architecture:
    """Arcee's Trinity, which gates its attention, and norms both before and after each half of a layer."""
    attention = replace(parts.attention(config, "head"), output_gate=True)
    mixers = parts.windowed(config, attention, parts.all_but_every(config.size("global_attn_every_n_layers", 4)))
    networks = deepseek_networks(config, "num_dense_layers")
    networks = [replace(each, router_bias=True) if isinstance(each, Experts) else each for each in networks]
    return parts.architecture(config, parts.layers(config, mixers, networks, norm_vectors=4))


def _hunyuan_moe(config: Config) -> Architecture:
    for key in ("use_cla", "use_mla"):
        if config.flag(key):
            raise config.error(key, "false: Hunyuan is read only with ordinary attention")
    width = config.same_in_every_layer(config.key_used("moe_intermediate_size", "intermediate_size"))
    count = config.same_in_every_layer("num_experts")
    shared = config.same_in_every_layer("num_shared_expert") if config.flag("use_mixed_mlp_moe") else 0
    experts = Experts(
        count=count,
        active=config.same_in_every_layer("moe_topk", most=count),
        width=width,
        shared_width=shared * config.size("intermediate_size"),
    )
    config = config.with_keys({"head_dim": config.key_used("head_dim", "attention_head_dim")})
    mixers = parts.windowed(config, parts.attention(config, "head"), parts.never)
    routed = parts.routed_layers(config, "moe_layer_num_skipped")
    networks: list[FeedForward | Experts] = [experts if each else parts.feed_forward(config) for each in routed]
    return parts.architecture(config, parts.layers(config, mixers, networks))


def _phimoe(config: Config) -> Architecture:
    mixers = parts.windowed(config, parts.attention(config), parts.always)
    layers = parts.layers(config, mixers, _local_experts(config), norm_vectors=4)
    head_bias = config.size("vocab_size") if config.flag("lm_head_bias") else 0
    return parts.architecture(config, layers, final_norm_vectors=2, extra=head_bias)


def _minimax_m2(config: Config) -> Architecture:
    # MiniMax-M2 keeps its predecessor's list, in which a 0 would be lightning attention.
    config.per_layer("attn_type_list", None, {1: "full"})
    mixers = parts.windowed(config, parts.attention(config, "full", bias=False), parts.never)
    return parts.architecture(config, parts.layers(config, mixers, _local_experts(config)))


def _gpt_oss(config: Config) -> Architecture:
    mixers = parts.windowed(config, replace(parts.attention(config), sinks=True), parts.all_but_every(2))
    experts = replace(_local_experts(config), bias=True, router_bias=True)
    return parts.architecture(config, parts.layers(config, mixers, experts))


def _qwen2_moe(config: Config) -> Architecture:
    attention = replace(parts.attention(config, bias=False), qkv_bias=config.flag("qkv_bias"))
    last = config.size("max_window_layers", least=0) if config.flag("use_sliding_window") else 0
    mixers = parts.windowed(config, attention, lambda index: index % 2 == 0 and index < last)
    return parts.architecture(config, parts.layers(config, mixers, qwen_networks(config, shared=True)))


def _qwen3_moe(config: Config) -> Architecture:
    pattern = parts.always if config.flag("use_sliding_window") else parts.never
    mixers = parts.windowed(config, parts.attention(config, "head"), pattern)
    return parts.architecture(config, parts.layers(config, mixers, qwen_networks(config, shared=False)))


def _glm4_moe(config: Config) -> Architecture:
    attention = replace(parts.attention(config, "head" if config.flag("use_qk_norm") else None), output_bias=False)
    mixers = parts.windowed(config, attention, parts.never)
    return parts.architecture(config, parts.layers(config, mixers, deepseek_networks(config)))


def _llama4(config: Config) -> Architecture:
    layers, full = parts.layer_count(config), parts.attention(config)
    chunk = config.optional_size("attention_chunk_size", most=MAX_CONTEXT)
    chunked = replace(full, window=chunk, chunked=chunk is not None)
    usually_chunked = parts.all_but_every(config.size("no_rope_layer_interval", 4))
    mixers = (
        config.per_layer("layer_types", layers, {"full_attention": full, "chunked_attention": chunked})
        or config.per_layer("no_rope_layers", layers, {0: full, 1: chunked})  # despite the name, 1 means rotary
        or [chunked if usually_chunked(index) else full for index in range(layers)]
    )
    step = config.size("interleave_moe_layer_step", 1)
    routed = set(config.items("moe_layers", int) if config.has("moe_layers") else range(step - 1, layers, step))
    experts = replace(_local_experts(config), shared_width=config.size("intermediate_size"))
    dense = FeedForward(width=config.size("intermediate_size_mlp", 16384))
    return parts.architecture(
        config, parts.layers(config, mixers, [experts if i in routed else dense for i in range(layers)])
    )


def _mimo_v2_flash(config: Config) -> Architecture:
    """MiMo-V2-Flash, whose values are narrower than its keys, and whose windowed layers have sizes of their own."""
    base = replace(parts.attention(config), value_size=config.size("v_head_dim"), output_bias=False)
    full = replace(base, sinks=config.flag("add_full_attention_sink_bias"))
    heads = config.size("swa_num_attention_heads", base.heads)
    sliding = replace(
        base,
        heads=heads,
        kv_heads=parts.kv_head_count(config, "swa_num_key_value_heads", heads, fallback=2 * base.kv_heads),
        head_size=config.size("swa_head_dim", base.head_size),
        value_size=config.size("swa_v_head_dim", base.value_size),
        window=config.size(config.key_used("sliding_window_size", "sliding_window"), 128, most=MAX_CONTEXT),
        sinks=config.flag("add_swa_attention_sink_bias"),
    )
    slides = config.per_layer("hybrid_layer_pattern", parts.layer_count(config), {0: False, 1: True})
    slides = slides or parts.sliding_layers(config, lambda index: index > 0 and (index + 1) % 6 != 0)
    mixers = [sliding if layer_slides else full for layer_slides in slides]
    return parts.architecture(config, parts.layers(config, mixers, deepseek_networks(config)))


QWEN_NAMES = ModuleNames(shared="mlp.shared_expert", renamed={"output_gate": "q_proj"})
_LLAMA4 = ModuleNames(feed_forward="feed_forward", experts="feed_forward", shared="feed_forward.shared_expert")
_GROUPED = {"num_key_value_heads": 8, "max_position_embeddings": 131072}
_HUNYUAN = family(
    _hunyuan_moe,
    ModuleNames(shared="mlp.shared_mlp"),
    max_position_embeddings=2048,
    moe_topk=1,
    num_shared_expert=1,
    use_mixed_mlp_moe=True,
)

FAMILIES = {
    "mixtral": family(_mixtral, MIXTRAL_NAMES, **_GROUPED, num_local_experts=8, num_experts_per_tok=2),
    "phimoe": family(_phimoe, MIXTRAL_NAMES, **_GROUPED, num_local_experts=16, num_experts_per_tok=2),
    "olmoe": family(_olmoe, max_position_embeddings=4096, num_local_experts=64, num_experts_per_tok=8),
    "afmoe": family(
        _afmoe,
        ModuleNames(renamed={"output_gate": "gate_proj"}),
        head_dim=128,
        max_position_embeddings=16384,
        sliding_window=1024,
        num_dense_layers=1,
        n_routed_experts=64,
        n_shared_experts=2,
        num_experts_per_tok=6,
        moe_intermediate_size=1408,
    ),
    **dict.fromkeys(("hunyuan", "hunyuan_v1_moe"), _HUNYUAN),
    "minimax_m2": family(
        _minimax_m2,
        MIXTRAL_NAMES,
        num_key_value_heads=8,
        head_dim=128,
        max_position_embeddings=196608,
        num_local_experts=256,
        num_experts_per_tok=8,
    ),
    "gpt_oss": family(
        _gpt_oss,
        None,
        **_GROUPED,
        head_dim=64,
        attention_bias=True,
        sliding_window=128,
        num_local_experts=128,
        num_experts_per_tok=4,
    ),
    "qwen2_moe": family(
        _qwen2_moe,
        QWEN_NAMES,
        num_key_value_heads=16,
        qkv_bias=True,
        max_position_embeddings=32768,
        sliding_window=4096,
        max_window_layers=28,
        num_experts=60,
        num_experts_per_tok=4,
        moe_intermediate_size=1408,
        shared_expert_intermediate_size=5632,
    ),
    "qwen3_moe": family(
        _qwen3_moe,
        num_key_value_heads=4,
        max_position_embeddings=32768,
        sliding_window=4096,
        num_experts=128,
        num_experts_per_tok=8,
        moe_intermediate_size=768,
    ),
    "qwen3_vl_moe_text": family(
        _qwen3_moe,
        num_key_value_heads=16,
        max_position_embeddings=128000,
        num_experts=60,
        num_experts_per_tok=4,
        moe_intermediate_size=1408,
    ),
    "glm4_moe": family(
        _glm4_moe,
        None,
        **_GROUPED,
        first_k_dense_replace=1,
        n_routed_experts=128,
        n_shared_experts=1,
        num_experts_per_tok=8,
        moe_intermediate_size=1408,
    ),
    "llama4_text": family(
        _llama4,
        _LLAMA4,
        **_GROUPED,
        head_dim=128,
        attention_chunk_size=8192,
        num_local_experts=16,
        num_experts_per_tok=1,
    ),
    "mimo_v2_flash": family(
        _mimo_v2_flash,
        num_key_value_heads=4,
        head_dim=192,
        v_head_dim=128,
        add_swa_attention_sink_bias=True,
        max_position_embeddings=131072,
        first_k_dense_replace=1,
        n_routed_experts=256,
        num_experts_per_tok=8,
        moe_intermediate_size=2048,
    ),
}
