"""Write data/models.json from a folder of configs.

The folder holds counts.csv and configs/; more/, with an index.csv of its own; and hf_quant_config/, with those files
of older ModelOpt checkpoints under their configs' names. Of the tables, only the file, id and source are read, and
whether there is a reference count: a model that has none is left out.
"""

import argparse
import csv
import json
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from nodehour.catalog.models import ModelRecord, record_entry
from nodehour.catalog.paths import DATA
from nodehour.model import read_model
from nodehour.model.schemes import with_hf_quant_config


class Listed(NamedTuple):
    id: str
    source_url: str
    path: Path


class Correction(NamedTuple):
    """What a published checkpoint has, and the copy of its config does not show."""

    keys: dict[str, Any]
    to_confirm: str = ""


_FP8_LEFT_OUT = Correction(
    {"quantization_config": {"quant_method": "fp8"}},
    "The checkpoint is FP8, but its list of exclusions was not on record, so its weights may be larger than shown.",
)
CORRECTIONS = {
    "Qwen/Qwen3-Embedding-8B": Correction({"architectures": ["Qwen3Model"]}),  # it says ForCausalLM, and has no head
    "mistralai/Mistral-Small-4-119B-2603": _FP8_LEFT_OUT,
    "zai-org/GLM-5.3-Flash": _FP8_LEFT_OUT,
    "nvidia/DeepSeek-V3.2-NVFP4": Correction(
        {"quantization_config": {"quant_algo": "NVFP4", "exclude_modules": ["self_attn"]}},
        "The checkpoint's hf_quant_config.json was not on record. It is counted as NVFP4 with 16-bit attention.",
    ),
    "mistralai/Ministral-3-8B-Instruct-2512": Correction(
        {}, "The config on record is that of a 16-bit copy. State the weights' precision if your checkpoint is FP8."
    ),
    "amd/Llama-3.1-405B-pruned-MXFP4-mlperf": Correction(
        {}, "This checkpoint comes from an MLPerf submission and is not on Hugging Face, so serve your own copy of it."
    ),
}


def listed_models(folder: Path) -> list[Listed]:
    first = [
        Listed(r["model"], r["config_source_url"], folder / "configs" / r["file"]) for r in _rows(folder / "counts.csv")
    ]
    counted = (row for row in _rows(folder / "more" / "index.csv") if row["parameters"])
    more = [Listed(row["model"], row["source"], folder / "more" / row["file"]) for row in counted]
    return sorted(first + more, key=lambda listed: listed.id.lower())


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table))


def load_config(path: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads(path.read_bytes())
    quantisation = path.parent.parent / "hf_quant_config" / path.name
    return with_hf_quant_config(config, json.loads(quantisation.read_bytes())) if quantisation.is_file() else config


def build_record(listed: Listed, as_of: date) -> ModelRecord:
    keys, to_confirm = CORRECTIONS.get(listed.id, Correction({}))
    model = read_model(load_config(listed.path) | keys)
    return ModelRecord(listed.id, listed.source_url, as_of, model.with_doubt(to_confirm) if to_confirm else model)


def record_text(record: ModelRecord) -> str:
    """A line for each field and for each kind of layer, so that a change shows plainly in a diff."""
    entry = record_entry(record)
    layers = ",\n".join(f'      "{letter}": {json.dumps(layer)}' for letter, layer in entry.pop("layers").items())
    fields = "".join(f'    "{key}": {json.dumps(value)},\n' for key, value in entry.items())
    return f'  {json.dumps(record.id)}: {{\n{fields}    "layers": {{\n{layers}\n    }}\n  }}'


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--as-of", type=date.fromisoformat, default=date.today(), help="the day the configs were read")
    parser.add_argument("--output", type=Path, default=DATA / "models.json")
    options = parser.parse_args(arguments)
    records = [build_record(listed, options.as_of) for listed in listed_models(options.folder)]
    options.output.write_text("{\n" + ",\n".join(map(record_text, records)) + "\n}\n", encoding="utf-8")
    print(f"{len(records)} models written to {options.output}")


if __name__ == "__main__":
    main()
