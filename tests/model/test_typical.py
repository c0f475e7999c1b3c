"""Shapes for a bare count, and shapes typed by hand."""

from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodehour.catalog.models import builtin_models
from nodehour.errors import InputError
from nodehour.model import read_model, typical_dense
from nodehour.model.typed_shape import shape_config
from tests.model.small import TINY, TINY_NETWORK, TINY_PARAMETERS

SHAPE: dict[str, Any] = {
    "layers": 4,
    "hidden_size": 64,
    "heads": 8,
    "kv_heads": 2,
    "feed_forward_width": 96,
    "vocab_size": 1000,
    "max_context": 512,
}


@settings(max_examples=500, deadline=None)
@given(st.floats(6, 13))
def test_a_typical_shape_has_the_count_given(exponent: float) -> None:
    model = typical_dense(10**exponent)
    assert model.parameters == model.active_parameters == round(10**exponent)
    assert model.assumed
    assert model.vocab_size > 500
    assert model.extra_parameters < 2 * model.hidden_size
    assert [model.tp_problem(tp) for tp in (1, 2, 4, 8)] == [None] * 4


@pytest.mark.parametrize(
    "model_id",
    [
        "meta-llama/Llama-3.1-8B-Instruct",
        "mistralai/Mistral-Nemo-Instruct-2407",
        "Qwen/Qwen3-14B",
        "meta-llama/Llama-3.1-70B-Instruct",
        "meta-llama/Meta-Llama-3.1-405B",
    ],
)
def test_a_typical_shape_is_close_to_real_ones(model_id: str) -> None:
    real = builtin_models()[model_id].architecture
    typical = typical_dense(real.parameters)
    assert typical.hidden_size == real.hidden_size
    assert typical.kv_bytes_per_token() == pytest.approx(real.kv_bytes_per_token(), rel=0.2)


@pytest.mark.parametrize("parameters", [0, -1, 999_999, 1.1e13, float("nan"), float("inf"), True, "7B", None])
def test_a_count_out_of_range_is_refused(parameters: Any) -> None:
    with pytest.raises(InputError, match="parameters: got"):
        typical_dense(parameters)


def test_a_typed_shape() -> None:
    assert read_model(shape_config(**SHAPE)) == read_model(TINY)
    assert read_model(shape_config(**SHAPE, tied=True)).parameters == TINY_PARAMETERS - 64_000
    assert read_model(shape_config(**SHAPE, head_size=32)).kv_bytes_per_token() == 4 * 2 * 2 * 32 * 2


def test_a_typed_shape_with_experts() -> None:
    model = read_model(shape_config(**SHAPE, experts=8, active_experts=3))
    assert model.quantisable.experts == 4 * 8 * TINY_NETWORK
    assert model.parameters - model.active_parameters == 4 * 5 * TINY_NETWORK


@pytest.mark.parametrize("changes", [{"kv_heads": 3}, {"layers": 0}, {"experts": 4}, {"experts": -1}])
def test_a_typed_shape_that_cannot_be(changes: dict[str, int]) -> None:
    with pytest.raises(InputError):
        shape_config(**SHAPE | changes)
