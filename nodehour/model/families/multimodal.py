"""Models that wrap a language model, and the size of their vision and audio towers.

Only the towers' matrices and position tables are counted: their biases and norms are about a thousandth of them.
"""

from collections.abc import Callable
from dataclasses import dataclass

from nodehour.model.config import MAX_LAYERS, Config


@dataclass(frozen=True)
class Multimodal:
    text_family: str  # where text_config names none
    towers: Callable[[Config, Config, int], int]  # the whole config, vision_config and the language model's width


def _encoder(vision: Config, layers: int, hidden: int, width: int, *, gated: bool = False, patch: int = 14) -> int:
    """The parameters of a vision transformer and its patch embedding. `layers` and `width` are defaults."""
    layers = vision.size(vision.key_used("num_hidden_layers", "depth", "vt_num_hidden_layers"), layers, most=MAX_LAYERS)
    width = vision.size(vision.key_used("intermediate_size", "vt_intermediate_size"), width)
    frames = vision.size(vision.key_used("temporal_patch_size", "patch_temporal"), 1)
    attention = 4 * hidden * vision.size("qkv_hidden_size", hidden)  # Kimi K3's is wider than its hidden size
    patches = 3 * frames * vision.size("patch_size", patch) ** 2 * hidden
    return layers * (attention + (3 if gated else 2) * hidden * width) + patches


def _positions(vision: Config, image: int, patch: int) -> int:
    return (vision.size("image_size", image) // vision.size("patch_size", patch)) ** 2


def _qwen_merger(vision: Config, hidden: int) -> int:
    merged = hidden * vision.size("spatial_merge_size", 2) ** 2
    return merged * (merged + vision.size("out_hidden_size", 3584))


def _qwen2(config: Config, vision: Config, text_size: int) -> int:
    hidden = vision.size("embed_dim", 1280)  # its hidden_size is that of the merger's output
    encoder = _encoder(vision.with_defaults(temporal_patch_size=2), 32, hidden, hidden * vision.size("mlp_ratio", 4))
    return encoder + _qwen_merger(vision.with_defaults(out_hidden_size=text_size), hidden)


def _qwen2_5(config: Config, vision: Config, text_size: int) -> int:
    hidden = vision.size("hidden_size", 3584)
    encoder = _encoder(vision.with_defaults(temporal_patch_size=2), 32, hidden, 3420, gated=True)
    return encoder + _qwen_merger(vision, hidden)


def _qwen3_5(config: Config, vision: Config, text_size: int) -> int:
    hidden = vision.size("hidden_size", 1152)
    encoder = _encoder(vision.with_defaults(temporal_patch_size=2), 27, hidden, 4304, patch=16)
    return encoder + vision.size("num_position_embeddings", 2304) * hidden + _qwen_merger(vision, hidden)


def _qwen3(config: Config, vision: Config, text_size: int) -> int:
    """The parameters of Qwen3-VL's tower, some of whose layers feed the language model through their own mergers."""
    taps = vision.with_defaults(deepstack_visual_indexes=[8, 16, 24]).items("deepstack_visual_indexes", int)
    return _qwen3_5(config, vision, text_size) + len(taps) * _qwen_merger(vision, vision.size("hidden_size", 1152))


def _gemma3(config: Config, vision: Config, text_size: int) -> int:
    hidden = vision.size("hidden_size", 768)
    pools = vision.with_defaults(vision_use_head=True).flag("vision_use_head")
    pooling_head = hidden * (4 * hidden + 2 * vision.size("intermediate_size", 3072)) if pools else 0
    encoder = _encoder(vision, 12, hidden, 3072, patch=16)
    return encoder + pooling_head + hidden * (_positions(vision, 224, 16) + text_size)


def _gemma4(config: Config, vision: Config, text_size: int) -> int:
    hidden = vision.size("hidden_size", 768)
    positions = 2 * vision.size("position_embedding_size", 10240)
    total = _encoder(vision, 16, hidden, 3072, gated=True, patch=16) + hidden * (positions + text_size)
    if config.has("audio_config"):
        audio = config.child("audio_config")
        size, outputs = audio.size("hidden_size", 1024), audio.size("output_proj_dims", 1536)
        # A conformer layer, in squares of its size: two networks of 8, attention 5 and a convolution block 3.
        conformer = audio.size("num_hidden_layers", 12, most=MAX_LAYERS) * 24 * size**2
        total += conformer + size**2 + outputs * (size + text_size)
    return total


def _gemma4_unified(config: Config, vision: Config, text_size: int) -> int:
    """The parameters that embed Gemma 4 12B's patches and audio. It has no encoders."""
    patch = vision.size("patch_size", 16) * vision.size("pooling_kernel_size", 3)
    inputs = 3 * patch**2 + 2 * vision.size("mm_posemb_size", 1120)
    audio = config.child("audio_config").size("audio_embed_dim", 640) if config.has("audio_config") else 0
    return inputs * vision.size("mm_embed_dim", 3840) + (vision.size("output_proj_dims", 3840) + audio) * text_size


def _minimax_m3(config: Config, vision: Config, text_size: int) -> int:
    hidden, inner = vision.size("hidden_size", 1280), config.size("projector_hidden_size", 6144)
    projector = inner * (hidden + text_size * (2 + vision.size("spatial_merge_size", 2) ** 2))
    return _encoder(vision.with_defaults(temporal_patch_size=2), 32, hidden, 5120) + projector


def _glm5_next(config: Config, vision: Config, text_size: int) -> int:
    hidden, outputs = vision.size("hidden_size", 1024), vision.size("out_hidden_size", 1536)
    merger = outputs * (outputs + 3 * vision.size("projection_intermediate_size", 10240))
    downsample = hidden * outputs * vision.size("spatial_merge_size", 2) ** 2
    return _encoder(vision.with_defaults(temporal_patch_size=2), 24, hidden, 4096, gated=True) + merger + downsample


def _usual(config: Config, vision: Config, text_size: int) -> int:
    """The parameters of an unknown family's tower, taken as a plain vision transformer with a two-layer projector."""
    hidden, layers = (
        vision.size("hidden_size"),
        vision.size(vision.key_used("num_hidden_layers", "depth"), most=MAX_LAYERS),
    )
    return _encoder(vision, layers, hidden, 4 * hidden) + text_size * (hidden + text_size)


def _llama4(config: Config, vision: Config, text_size: int) -> int:
    hidden, inner = vision.size("hidden_size", 768), vision.size("projector_input_dim", 4096)
    adapter = vision.size("intermediate_size", 5632) * inner + vision.size("projector_output_dim", 4096) ** 2
    projector = vision.size("vision_output_dim", 7680) * text_size
    return _encoder(vision, 34, hidden, 5632) + hidden * _positions(vision, 448, 14) + adapter + projector


def _mllama(config: Config, vision: Config, text_size: int) -> int:
    hidden, width = vision.size("hidden_size", 1280), vision.size("intermediate_size", 5120)
    global_layers = vision.size("num_global_layers", 8, most=MAX_LAYERS) * hidden * (4 * hidden + 2 * width)
    ratios = vision.get("supported_aspect_ratios")
    tables = 1 + vision.size("max_num_tiles", 4) * (1 + (len(ratios) if isinstance(ratios, list) else 8))
    positions = tables * (_positions(vision, 448, 14) + 1) * hidden
    projector = vision.size("vision_output_dim", 7680) * text_size
    return _encoder(vision, 32, hidden, width) + global_layers + positions + projector


def pixtral_parameters(config: Config, vision: Config, text_size: int) -> int:
    hidden = vision.size("hidden_size", 1024)
    projector = (hidden * config.size("spatial_merge_size", 2)) ** 2 + text_size * (hidden + text_size)
    return _encoder(vision, 24, hidden, 4096, gated=True, patch=16) + projector


def _muse_glimmer(config: Config, vision: Config, text_size: int) -> int:
    hidden, inner = vision.size("hidden_size", 1536), config.size("projector_hidden_size", 4096)
    positions = vision.size("pos_emb_height", 32) * vision.size("pos_emb_width", 32) * hidden
    projector = inner * (config.size("out_hidden_size", 6144) + inner + text_size)
    return _encoder(vision.with_defaults(temporal_patch_size=2), 50, hidden, 8960) + positions + projector


def _kimi(config: Config, vision: Config, text_size: int) -> int:
    hidden = vision.size(vision.key_used("vt_hidden_size", "hidden_size"), 1152)
    positions = vision.size("init_pos_emb_height", 64) * vision.size("init_pos_emb_width", 64) * hidden
    merged = 4 * hidden  # two patches by two
    return _encoder(vision, 27, hidden, 4304) + positions + merged * (merged + text_size)


USUAL_MULTIMODAL = Multimodal("", _usual)
MULTIMODAL = {
    "qwen2_vl": Multimodal("qwen2_vl_text", _qwen2),
    "qwen2_5_vl": Multimodal("qwen2_5_vl_text", _qwen2_5),
    "qwen3_vl": Multimodal("qwen3_vl_text", _qwen3),
    "qwen3_vl_moe": Multimodal("qwen3_vl_moe_text", _qwen3),
    "qwen3_5": Multimodal("qwen3_5_text", _qwen3_5),
    "qwen3_5_moe": Multimodal("qwen3_5_moe_text", _qwen3_5),
    "qwen4_exp": Multimodal("qwen4_exp_text", _qwen3_5),
    "glm5_next": Multimodal("glm5_next_text", _glm5_next),
    "minimax_m3_vl": Multimodal("minimax_m3_vl_text", _minimax_m3),
    "gemma4_unified": Multimodal("gemma4_unified_text", _gemma4_unified),
    "gemma3": Multimodal("gemma3_text", _gemma3),
    "gemma4": Multimodal("gemma4_text", _gemma4),
    "llama4": Multimodal("llama4_text", _llama4),
    "mllama": Multimodal("mllama_text_model", _mllama),
    "mistral3": Multimodal("mistral", pixtral_parameters),
    "muse_glimmer": Multimodal("muse_glimmer_text", _muse_glimmer),
    "kimi_k25": Multimodal("kimi_k2", _kimi),
    "kimi_k3": Multimodal("kimi_linear", _kimi),
}
