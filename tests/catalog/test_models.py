"""The built-in model records."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import pytest

from nodehour.catalog.models import ModelRecord, builtin_models, read_record, record_entry
from nodehour.errors import InputError
from nodehour.model import read_model
from tests.model.small import MODEL_TYPES, TINY, small
from tests.reference import SHARED, needs_shared
from tools import build_model_catalog

DAY = date(2026, 1, 2)


@needs_shared
def test_each_record_is_what_its_config_reads_as() -> None:
    for listed in build_model_catalog.listed_models(SHARED / "models"):
        record = builtin_models()[listed.id]
        assert record == build_model_catalog.build_record(listed, record.as_of), listed.id


def test_every_record_loads_with_a_source_and_a_date() -> None:
    assert len(builtin_models()) >= 140
    for model_id, record in builtin_models().items():
        assert record.id == model_id
        assert record.source_url.startswith("https://")
        assert record.as_of >= DAY
        assert record.architecture.parameters > 1e8


def test_look_up() -> None:
    models = builtin_models()
    assert models["openai-community/gpt2"].architecture.parameters == 124_439_808
    assert models["openai-community/gpt2"] is builtin_models()["openai-community/gpt2"]
    assert "nobody/nothing" not in models
    assert models.get("nobody/nothing") is None


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_a_record_survives_being_written(model_type: str) -> None:
    config = small(model_type) | {"quantization_config": {"quant_method": "awq", "ignore": ["layers.0"]}}
    record = ModelRecord("a/b", "https://example.com", DAY, read_model(config))
    assert read_record("a/b", json.loads(json.dumps(record_entry(record)))) == record


@pytest.mark.parametrize(
    "mistake", [{"order": "az"}, {"order": ""}, {"vocab": 1}, {"vocab_size": "1000"}, {"as_of": "soon"}, {"layers": []}]
)
def test_a_mistaken_edit_names_the_record(mistake: dict[str, Any]) -> None:
    entry = record_entry(ModelRecord("a/b", "https://example.com", DAY, read_model(TINY)))
    with pytest.raises(InputError, match="the record of a/b"):
        read_record("a/b", entry | mistake)


def test_the_build_tool_folds_in_a_sidecar(tmp_path: Path) -> None:
    for folder, contents in {"configs": TINY, "hf_quant_config": {"quantization": {"quant_algo": "FP8"}}}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "tiny.json").write_text(json.dumps(contents))
    (tmp_path / "counts.csv").write_text("file,model,config_source_url\ntiny.json,a/tiny,https://example.com\n")
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "index.csv").write_text("file,model,parameters,source\nother.json,a/uncounted,,\n")
    build_model_catalog.main([str(tmp_path), "--as-of", "2026-01-02", "--output", str(tmp_path / "models.json")])
    record = read_record("a/tiny", json.loads((tmp_path / "models.json").read_text())["a/tiny"])
    assert (record.as_of, record.architecture.quantisation.weights.name) == (DAY, "fp8")
