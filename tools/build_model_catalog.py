"""Write data/models.json from a folder of configs.

The folder holds counts.csv, of which only the columns file, model and config_source_url are read; configs/; and
hf_quant_config/, with the sidecars of older ModelOpt checkpoints under the same file names.
"""

import argparse
import csv
import json
from datetime import date
from pathlib import Path
from typing import Any

from nodehour.catalog.models import ModelRecord, record_entry
from nodehour.catalog.paths import DATA
from nodehour.model import read_model
from nodehour.model.schemes import with_hf_quant_config


def load_config(folder: Path, file: str) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "configs" / file).read_bytes())
    sidecar = folder / "hf_quant_config" / file
    return with_hf_quant_config(config, json.loads(sidecar.read_bytes())) if sidecar.is_file() else config


def read_folder(folder: Path, as_of: date) -> list[ModelRecord]:
    with (folder / "counts.csv").open(encoding="utf-8", newline="") as table:
        rows = sorted(csv.DictReader(table), key=lambda row: row["model"].lower())
    return [
        ModelRecord(row["model"], row["config_source_url"], as_of, read_model(load_config(folder, row["file"])))
        for row in rows
    ]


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
    records = read_folder(options.folder, options.as_of)
    options.output.write_text("{\n" + ",\n".join(map(record_text, records)) + "\n}\n", encoding="utf-8")
    print(f"{len(records)} models written to {options.output}")


if __name__ == "__main__":
    main()
