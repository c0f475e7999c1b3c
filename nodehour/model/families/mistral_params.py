"""Mistral's own params.json, which some of its checkpoints ship in place of a config.json."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.config import MAX_LAYERS, Config
from nodehour.model.families import parts
from nodehour.model.families.latent import latent_attention
from nodehour.model.families.multimodal import pixtral_parameters
from nodehour.model.feed_forward import Experts, FeedForward
from nodehour.model.mixer import Mixer

_OWN_KEYS = {
    "hidden_size": "dim",
    "num_hidden_layers": "n_layers",
    "num_attention_heads": "n_heads",
    "num_key_value_heads": "n_kv_heads",
    "intermediate_size": "hidden_dim",
    "tie_word_embeddings": "tied_embeddings",
}


def is_mistral_params(config: Config) -> bool:
    return config.get("model_type") in (None, "transformer") and (config.has("n_layers") or config.has("hidden_dim"))


def read_mistral_params(params: Config) -> Architecture:
    """The model, in the family that vLLM builds it as."""
    if params.get("dsa"):
        raise params.error("dsa", "none: Mistral's sparse attention is not read")
    config = params.with_keys(_OWN_KEYS).with_defaults(max_position_embeddings=128_000, model_type="mistral")
    model = parts.architecture(config, parts.layers(config, _mixers(config), _networks(config)))
    like_deepseek = config.get("qk_nope_head_dim") or (model.experts and model.experts.shared_width)
    model = replace(model, family="deepseek_v3" if like_deepseek else "mixtral" if model.experts else "mistral")
    if config.get("vision_encoder"):
        vision = config.child("vision_encoder")
        towers = pixtral_parameters(vision.with_defaults(spatial_merge_size=1), vision, model.hidden_size)
        model = replace(model, non_language_parameters=towers)
    if config.get("multimodal"):
        model = model.with_doubt("The encoders under multimodal are not read, so only the language model is counted.")
    return model


def _mixers(config: Config) -> list[Mixer]:
    count = parts.layer_count(config)
    if config.get("qk_nope_head_dim"):
        return [latent_attention(config)] * count
    full, pattern = parts.attention(config, bias=False), config.get("sliding_window")
    if not isinstance(pattern, list):
        return [replace(full, window=parts.window(config))] * count
    if not 0 < len(pattern) <= MAX_LAYERS:
        raise config.error("sliding_window", "a number of tokens, or a repeating list of them with null for no window")
    windows = [parts.window(Config({"sliding_window": each}, config.path)) for each in pattern]
    return [replace(full, window=windows[index % len(windows)]) for index in range(count)]


def _networks(config: Config) -> FeedForward | list[FeedForward | Experts]:
    dense = parts.feed_forward(config)
    if not config.get("moe"):
        return dense
    moe = config.child("moe").with_defaults(expert_hidden_dim=dense.width)
    experts = parts.experts(moe, "num_experts", "expert_hidden_dim")
    experts = replace(experts, shared_width=moe.size("num_shared_experts", 0, least=0) * experts.width)
    first, step = moe.size("first_k_dense_replace", 0, least=0), moe.size("route_every_n", 1)
    return [experts if index >= first and index % step == 0 else dense for index in range(parts.layer_count(config))]
