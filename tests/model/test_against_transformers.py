"""Altered copies of the real configs, counted here and by transformers on the meta device.

transformers is no dependency of the project, so run these in an environment of their own:

    python -m venv ../oracle && ../oracle/bin/pip install . torch transformers pytest
    ../oracle/bin/python -m pytest --noconftest tests/model/test_against_transformers.py
"""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

import pytest

from nodehour.errors import InputError
from nodehour.model import read_model
from tests.model.published import more_rows, published_config, reference_rows
from tests.reference import needs_shared

torch = pytest.importorskip("torch", reason="the comparison with transformers needs torch")
transformers = pytest.importorskip("transformers")
pytestmark = needs_shared

LAYERS = 8
NO_BEARING = re.compile(
    r"token_i|dropout|pdrop|_eps|rope_(theta|scaling|param)|initiali|dtype|version|model_type|architectures|_name_or"
    r"|^output_|^summary_|penalty|beam|label|time_step|_act$|activation"
)
TOWER = re.compile(r"vis(ion|ual)|audio|projector")
# Not in transformers, or (Kimi K2) only under DeepSeek's name.
NOT_THERE = {"nemotron-nas", "kimi_k3", "kimi_k2"}
ONE_OF_EACH = {
    row["model_type"]: model for model, row in reference_rows().items() if row["model_type"] not in NOT_THERE
}
ALSO = ["google/gemma-4-E2B-it", "google/gemma-4-26B-A4B", "nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-FP8"]
ALSO += ["nvidia/Nemotron-H-56B-Base-8K", "deepseek-ai/DeepSeek-V2-Lite"]
# These have no language head, or are in transformers under another name.
NOT_COMPARED = re.compile("BAAI|intfloat|Skywork|Embedding|sgl-project|Hunyuan|^amd|V3.2|Devstral")
ALSO += [row["model"] for row in more_rows() if not NOT_COMPARED.search(row["model"])]


def shortened(model_id: str) -> dict[str, Any]:
    config = published_config(model_id)
    text = config.get("text_config", config)
    for level in (config, text):
        level.pop("quantization_config", None)
        level.pop("auto_map", None)
    depth_key = "n_layer" if "n_layer" in text else "num_hidden_layers"
    depth = text.get(depth_key, 0)
    for level in (text, text.get("sparse_attention_config", {})):
        for key, value in level.items():
            if (isinstance(value, list) and len(value) >= depth) or key == "hybrid_override_pattern":
                level[key] = value[:LAYERS]
    text[depth_key] = LAYERS
    if text.get("num_kv_shared_layers"):
        text["num_kv_shared_layers"] = 2
    if "vision_config" in config:  # what the wrapper's default ought to be is settled by checkpoints, not here
        config.setdefault("tie_word_embeddings", read_model(config).tied)
    return config


def altered(config: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each number doubled, each switch flipped and each key left out, one at a time."""
    yield "unaltered", config
    text = config.get("text_config", config)
    for key, value in ({"attention_bias": False, "mlp_bias": False, "tie_word_embeddings": False} | text).items():
        if NO_BEARING.search(key) or key == "vision_config":
            continue
        changes = [{key: not value}] if isinstance(value, bool) else [{key: 2 * value}] if type(value) is int else []
        for change in [*changes, {}] if key in text else changes:
            changed = {k: v for k, v in text.items() if k != key} | change
            whole = changed if text is config else config | {"text_config": changed}
            if key == "tie_word_embeddings" and change:
                whole |= change
            yield f"{change or f'no {key}'}", whole


def built(config: dict[str, Any]) -> Any:
    arguments = copy.deepcopy(config)
    kind = transformers.AutoModelForImageTextToText if "vision_config" in config else transformers.AutoModelForCausalLM
    with torch.device("meta"):
        return kind.from_config(transformers.AutoConfig.for_model(arguments.pop("model_type"), **arguments))


@pytest.mark.parametrize("model_id", sorted({*ONE_OF_EACH.values(), *ALSO}))
def test_altered_configs_are_counted_as_transformers_counts_them(model_id: str, record_property: Any) -> None:
    compared, disputed, wrong = 0, 0, []
    for label, config in altered(shortened(model_id)):
        try:
            ours = read_model(config)
        except InputError:
            continue
        try:
            theirs = built(config)
        except Exception:  # transformers refuses the alteration
            continue
        sizes = {name: tensor.numel() for name, tensor in theirs.named_parameters()}
        language = sum(size for name, size in sizes.items() if not TOWER.search(name))
        if any("build this model differently" in reason for reason in ours.to_confirm):
            disputed += 1
            continue
        compared += 1
        if abs(ours.language_parameters / language - 1) > 1e-3 or abs(ours.parameters / sum(sizes.values()) - 1) > 0.02:
            wrong.append(f"{label}: {ours.language_parameters:,} against {language:,}")
    record_property("compared", compared)
    record_property("disputed", disputed)
    assert compared >= 5
    assert disputed < compared / 3
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("model_id", sorted({*ONE_OF_EACH.values(), *ALSO}))
def test_a_config_saved_again_by_transformers_reads_the_same(model_id: str) -> None:
    config = shortened(model_id)
    saved = json.loads(built(config).config.to_json_string(use_diff=False))
    before, after = read_model(config), read_model(saved)
    assert after.language_parameters == before.language_parameters
    assert (after.kv_bytes(32768), after.state_bytes) == (before.kv_bytes(32768), before.state_bytes)
