"""Settings that vLLM applies and transformers ignores. The count follows vLLM, and is marked to confirm."""

from nodehour.model.architecture import Architecture
from nodehour.model.attention import Attention
from nodehour.model.config import Config


def engine_differences(config: Config, model: Architecture) -> tuple[str, ...]:
    return tuple(
        f"vLLM and transformers build this model differently, given its {key}; the counts follow vLLM."
        for key, differs in _differing_settings(config, model).items()
        if differs
    )


def _differing_settings(config: Config, model: Architecture) -> dict[str, bool]:
    period, experts = config.get("moe_layer_freq"), model.experts
    shared_differs = experts is not None and experts.shared_width != experts.width
    return {
        "attn_output_gate": config.get("attn_output_gate") is False,
        "moe_layer_freq": experts is not None and isinstance(period, int) and period > 1,
        "n_shared_experts": model.family == "deepseek_v4" and shared_differs,
        "swa_ sizes": model.family == "mimo_v2_flash" and _windowed_sizes_differ(model),
    }


def _windowed_sizes_differ(model: Architecture) -> bool:
    """Whether MiMo-V2-Flash's windowed layers differ from transformers': the full ones with twice the KV heads."""
    mixers = [layer.mixer for layer, _ in model.layer_kinds if isinstance(layer.mixer, Attention)]
    return len({(m.heads, m.head_size, m.value_size, m.kv_heads * (1 if m.window else 2)) for m in mixers}) > 1
