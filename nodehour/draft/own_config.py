"""A user's own config.json, cut down to what sizing reads. The rest may hold a client's folder name or a token."""

import json
from collections.abc import ItemsView
from functools import lru_cache
from typing import Any

from nodehour.catalog import builtin_catalog
from nodehour.catalog.chosen import ChosenModel, choose_model
from nodehour.catalog.model_names import format_in_name
from nodehour.draft.stated import Stated
from nodehour.model import read_model
from nodehour.scenario.workload import MODEL_FIELDS, ModelOnChip

_NAME = "_name_or_path"


def without_config_details(workload: Stated) -> Stated:
    """The workload with only the config's keys that are read, and with no name of the user's own for a model."""
    kept = {**workload, "config": _shared_config(json.dumps(workload["config"]))} if "config" in workload else workload
    measured = workload.get("measured", {})
    # A serving measurement counts only while it names the model in use, which may be the config's folder.
    if "tokens_per_s" in measured and (name := measured.get("model")) and name not in builtin_catalog().models:
        is_in_use = _model(workload).is_called(name)
        kept = {**kept, "measured": {**measured, "model": _model(kept).name if is_in_use else "another model"}}
    return kept


def _model(workload: Stated) -> ChosenModel:
    model = ModelOnChip(**{name: workload.get(name) for name in MODEL_FIELDS})
    return choose_model(model, builtin_catalog(), "serving")


@lru_cache(maxsize=32)
def _shared_config(config_json: str) -> Stated:
    config = json.loads(config_json, object_hook=_Watched)
    is_quantised = read_model(config).quantisation.method
    shared: Stated = _read_part(config)
    shared.pop(_NAME, None)
    # A name that hints at a quantisation which the config lacks raises a finding, and the reader must get it too.
    if not is_quantised and (named := format_in_name(str(config.get(_NAME)))):
        shared[_NAME] = f"your {named} model"
    return shared


class _Watched(dict[str, Any]):
    """A JSON object that notes the keys whose values are asked for. Listing its keys asks for none."""

    def __init__(self, values: Stated) -> None:
        super().__init__(values)
        self.asked: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.asked.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        self.asked.add(key)
        return super().get(key, default)

    def items(self) -> ItemsView[str, Any]:  # type: ignore[override]
        return {key: self[key] for key in self}.items()


def _read_part(value: Any) -> Any:
    if isinstance(value, _Watched):
        # Where the reader asked only how many entries an object has, as it does of labels, it keeps that many.
        read = {key: _read_part(value[key]) for key in value if key in value.asked}
        return read or {f"_{index}": None for index in range(len(value))}
    return list(map(_read_part, value)) if isinstance(value, list) else value
