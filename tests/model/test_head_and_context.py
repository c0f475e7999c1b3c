"""Models with no language head, and YaRN blocks."""

import pytest

from nodehour.model import read_model
from tests.model.small import TINY, TINY_PARAMETERS, YARN

HEADLESS = TINY_PARAMETERS - 1000 * 64


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    ("name", "stated", "rows"),
    [
        ("LlamaModel", {}, 0),
        ("LlamaForSequenceClassification", {"id2label": {"0": "reward"}}, 1),
        ("LlamaForSequenceClassification", {}, 2),
        ("LlamaForTokenClassification", {"num_labels": 9}, 9),
        ("Qwen2ForRewardModel", {}, 1),
    ],
)
def test_the_head_has_a_row_for_each_label(name, stated, rows, tied):
    model = read_model(TINY | stated | {"architectures": [name], "tie_word_embeddings": tied})
    assert not model.generates
    assert model.parameters == HEADLESS + rows * 64
    assert model.forward_flops_per_token(8).head == 2 * rows * 64


@pytest.mark.parametrize("names", [["LlamaForCausalLM"], ["GPT2LMHeadModel"], ["ChatGLMModel"], [], None])
def test_other_classes_keep_the_language_head(names):
    model = read_model(TINY | {"architectures": names, "id2label": {"0": "LABEL_0"}})
    assert (model.generates, model.parameters) == (True, TINY_PARAMETERS)


@pytest.mark.parametrize(
    ("stated", "limit"),
    [
        ({"rope_scaling": YARN}, 2048),
        ({"rope_scaling": {"type": "yarn", "factor": 2}}, 1024),
        ({"rope_scaling": None, "rope_parameters": YARN}, 2048),
        ({"rope_parameters": {"full_attention": YARN}}, 2048),
        ({"rope_scaling": YARN | {"original_max_position_embeddings": 128}}, 512),  # already scaled, as DeepSeek's is
        ({"rope_scaling": YARN | {"original_max_position_embeddings": 64}}, 512),
        ({"rope_scaling": YARN | {"rope_type": "llama3"}}, 512),
    ],
)
def test_a_yarn_block_raises_the_limit(stated, limit):
    model = read_model(TINY | stated)
    assert (model.max_context, model.context_before_yarn) == (limit, 512 if limit > 512 else None)
