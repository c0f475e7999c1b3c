"""The real configs against the reference counts, and checkpoint sizes against vLLM's start-up logs."""

import csv
import re
import statistics
from collections import Counter
from dataclasses import replace

import pytest

from nodehour.catalog.models import builtin_models
from nodehour.errors import InputError
from nodehour.model import Architecture, read_model
from tests.model.published import more_rows, published_config, reference_rows
from tests.reference import SHARED, needs_shared
from tools.build_model_catalog import listed_models, load_config

pytestmark = needs_shared


@pytest.mark.parametrize("model_id", reference_rows())
def test_counts_agree_with_the_reference(model_id: str) -> None:
    row, model = reference_rows()[model_id], read_model(published_config(model_id))
    exact = {
        "language_parameters": model.language_parameters,
        "active_parameters": model.active_parameters,
        "layers": len(model.layers),
        "kv_bytes_per_token_uncapped": model.kv_bytes_per_token(),
        "kv_bytes_at_32768": model.kv_bytes(32768),
        "state_bytes": model.state_bytes,
        "max_context": model.max_context,
    }
    given = [column for column in exact if row[column]]
    assert {column: exact[column] for column in given} == {column: int(row[column]) for column in given}
    assert model.parameters == pytest.approx(int(row["parameters"]), rel=1e-4)
    assert model.to_confirm or row["kv_bytes_at_32768"], "a cache size with no reference must be marked"


def test_only_three_models_are_marked_to_confirm() -> None:
    assert {model for model in reference_rows() if read_model(published_config(model)).to_confirm} == {
        "deepseek-ai/DeepSeek-V4-Flash",
        "deepseek-ai/DeepSeek-V4-Pro",
        "meta-llama/Llama-3.1-405B-Instruct-FP8",
    }


MORE = {row["model"]: row for row in more_rows()}


@pytest.mark.parametrize("model_id", MORE)
def test_newer_models_agree_with_the_reference(model_id: str) -> None:
    row, model = MORE[model_id], builtin_models()[model_id].architecture
    # Qwen's n-gram tables are counted at their base size, not at the primes just above it.
    slack = model.ngram_parameters * 1e-5
    assert abs(model.language_parameters - int(row["language_parameters"])) <= slack
    assert model.parameters == pytest.approx(int(row["parameters"]), rel=1e-4)


def test_known_models_in_disguise_are_mostly_right_or_refused() -> None:
    outcomes: Counter[str] = Counter()
    for listed in listed_models(SHARED / "models"):
        config = load_config(listed.path)
        levels = [config, config.get("text_config", {})]
        for level in levels:
            level.pop("quantization_config", None)
        known = read_model(config)
        for level in levels:
            classes = [
                re.sub("^.*?(For[A-Z]|LMHeadModel|Model$)", r"Novel\1", c) for c in level.get("architectures") or []
            ]
            level |= {"model_type": "novel", "architectures": classes}
        try:
            guessed = read_model(config)
        except InputError:
            outcomes["refused"] += 1
            continue
        assert guessed.parameters == pytest.approx(known.parameters, rel=0.02), listed.id
        figures = [(m.parameters, m.active_parameters, m.kv_bytes(32768)) for m in (guessed, known)]
        outcomes["right" if figures[0] == pytest.approx(figures[1], rel=0.01) else "off"] += 1
    print(f"\n{dict(outcomes)}")
    assert outcomes["right"] >= 10 * outcomes["off"]
    assert outcomes["right"] >= 70


def served(model_id: str, weights: str) -> Architecture | None:
    """The checkpoint behind a log's row; None where its exclusions are not known."""
    config = published_config(model_id)
    own = read_model(config)
    declared = {
        "fp8": {"quant_method": "fp8"},
        "int8": {"quant_method": "gptq", "bits": 8, "group_size": -1},
        "gptq-int4": {"quant_method": "gptq", "bits": 4, "group_size": 128},
        "nvfp4": {"quant_algo": "NVFP4"},
    }
    if own.quantisation.weights.name == weights:
        return own
    if weights in declared and not own.quantised_parameters:
        return read_model(config | {"quantization_config": declared[weights]})
    return None


def test_checkpoint_bytes_agree_with_vllm_logs() -> None:
    errors = []
    with (SHARED / "measured" / "vllm_memory.csv").open(encoding="utf-8", newline="") as table:
        for row in csv.DictReader(table):
            model = served(row["model"], row["weights"])
            if model and row["weights_gib_per_gpu"] and row["pp"] == "1":
                gib = model.checkpoint_bytes_per_gpu(int(row["tp"])) / 2**30
                errors.append((gib / float(row["weights_gib_per_gpu"]) - 1, row["model"], row["tp"]))
    median = statistics.median(abs(error) for error, *_ in errors)
    print(f"\n{len(errors)} logs, median error {median:.2%}; over 2%:")
    print(*(f"{error:+.1%} {model} TP {tp}" for error, model, tp in sorted(errors) if abs(error) > 0.02), sep="\n")
    assert len(errors) >= 35
    assert median < 0.02
    assert all(abs(error) < 0.1 for error, *_ in errors)


@pytest.mark.parametrize(
    ("model_id", "roles"),
    [
        ("openai/gpt-oss-120b", {"experts": "mxfp4"}),
        ("moonshotai/Kimi-K2.5", {"experts": "int4"}),
        ("nvidia/GLM-5.2-NVFP4", {"experts": "nvfp4"}),
        ("nvidia/Gemma-4-31B-IT-NVFP4", {"feed_forward": "nvfp4"}),
        ("deepseek-ai/DeepSeek-V4-Flash", {"experts": "mxfp4", "attention": "fp8", "feed_forward": "fp8"}),
        ("nvidia/Qwen3.6-35B-A3B-NVFP4", {"experts": "nvfp4", "attention": "fp8", "feed_forward": "nvfp4"}),
    ],
)
def test_checkpoints_that_quantise_only_a_part(model_id: str, roles: dict[str, str]) -> None:
    model = read_model(published_config(model_id))
    found = {(m.role, m.format.name) for layer in model.layers for m in layer.matrices if m.format.bits < 16}
    assert found == set(roles.items())


def test_quantisation_changes_nothing_but_the_formats() -> None:
    plain, fp8 = (read_model(published_config(f"Qwen/Qwen3-32B{suffix}")) for suffix in ("", "-FP8"))
    stripped = tuple(replace(layer, quantised=()) for layer in fp8.layers)
    assert fp8 != plain == replace(fp8, layers=stripped, quantisation=plain.quantisation)
