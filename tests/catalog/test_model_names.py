"""The labels that the model picker searches."""

import pytest

from nodehour.catalog.model_names import format_in_name, search_labels
from nodehour.catalog.models import builtin_models


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("Llama 3.1 405B", "meta-llama/Meta-Llama-3.1-405B"),
        ("qwen3 32b", "Qwen/Qwen3-32B"),
        ("Qwen/Qwen3-32B", "Qwen/Qwen3-32B"),
        ("llama 3.3 nemotron", "nvidia/Llama-3_3-Nemotron-Super-49B-v1"),
    ],
)
def test_the_plain_checkpoint_is_both_the_first_and_the_shortest_match(typed, first):
    found = {id: label for id, label in search_labels(builtin_models()).items() if typed.lower() in label.lower()}
    assert next(iter(found)) == min(found, key=lambda id: len(found[id])) == first


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("a/B-NVFP4", "NVFP4"),
        ("a/b-gptq-Int4", "GPTQ"),
        ("a/b.w4a16", "W4A16"),
        ("a/Sprint8-7B", None),
        ("a/b-BF16", None),
    ],
)
def test_the_format_in_a_name(name, stated):
    assert format_in_name(name) == stated
