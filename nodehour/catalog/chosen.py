"""The model and chip that a workload names, looked up once and recorded as lines."""

import json
import re
from functools import lru_cache
from typing import NamedTuple

from nodehour.catalog.chips import Chip
from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.catalog.root import Catalog
from nodehour.errors import InputError
from nodehour.model import Architecture, read_model, typical_dense
from nodehour.result.summary import Basis
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.workload import ModelInputs, ModelOnChip
from nodehour.text import units

# A folder may name another client, so it never names the model on a page or in an export.
_FOLDER = re.compile(r"^[/.~]|[\\:]|/.*/")


class ChosenModel(NamedTuple):
    name: str
    hub_id: str | None
    source: str
    architecture: Architecture
    parameters: float  # a bare count stands exactly as it was given

    @property
    def title(self) -> str:
        """The name for a sentence, such as "Llama 3.3 70B" or "a 13B model"."""
        return name_in_a_sentence(self.name)

    def is_called(self, name: str) -> bool:
        return name.lower() in (self.name.lower(), (self.hub_id or "").lower())


# For a tender that names none. Its shape only fills the place, and no figure may be taken from it.
NO_MODEL = ChosenModel("an unnamed model", None, "", typical_dense(1e9), 0)


def choose_model(workload: ModelInputs, catalog: Catalog, section: str) -> ChosenModel:
    if not workload.has_model:
        return NO_MODEL
    if workload.model is not None:
        record = catalog.model(workload.model, f"{section}.model")
        return ChosenModel(record.id, record.id, record.source_url, record.architecture, record.architecture.parameters)
    if workload.parameters is not None:
        name = f"{units.with_article(units.compact(workload.parameters))} model"
        return ChosenModel(name, None, "", typical_dense(workload.parameters), workload.parameters)
    config = workload.config or {}
    try:
        shape = _read_config(json.dumps(config))
    except InputError as error:
        raise InputError(f"{section}.{error.field}", error.problem) from None
    # A fetched config records its id under the name that transformers uses.
    given_id = config.get("_name_or_path")
    hub_id = given_id if isinstance(given_id, str) and given_id.isprintable() and 0 < len(given_id) < 200 else None
    name = hub_id if hub_id and not _FOLDER.search(hub_id) else f"your {units.compact(shape.parameters)} model"
    return ChosenModel(name, hub_id, "Your own config", shape, shape.parameters)


def without_folder(name: str, model: ChosenModel) -> str:
    """Returns the name that a measurement gives its model, as a page or an export may print it."""
    if not _FOLDER.search(name):
        return name
    return model.name if model.is_called(name) else "another model"


@lru_cache(maxsize=32)
def _read_config(config_json: str) -> Architecture:
    """Returns the architecture, cached because matching a checkpoint's exclusions takes longer than a rerun."""
    return read_model(json.loads(config_json))


def record_model(sheet: Worksheet, model: ChosenModel) -> None:
    if model.architecture.assumed:
        sheet.assume(f"{sheet.name}.parameters", "Model size", model.parameters, "parameters", "stated")
        return
    sheet.assume(f"{sheet.name}.model", "Model", model.name, "", "stated", model.source)
    doubts = model.architecture.to_confirm
    basis: Basis = "to_confirm" if doubts else "calculated"
    sheet.look_up(f"{sheet.name}.parameters", "Model size", model.parameters, "parameters", model.source, basis)
    for doubt in doubts:
        sheet.find("model_to_confirm", "conditional", doubt, "Check the parameter count against the model's card.")


def record_chip(sheet: Worksheet, workload: ModelOnChip, chip: Chip, *figures: str) -> None:
    """Records the chip, and those of its figures that this sheet's arithmetic takes."""
    sheet.assume(f"{sheet.name}.chip", "Chip", chip.name, "", workload.basis("chip"))
    for name in figures:
        field, key, value = field_spec(Chip, name), f"{sheet.name}.{name}", getattr(chip, name)
        if value is not None:
            basis: Basis = "stated" if chip.checked == "user" else "default"
            sheet.look_up(key, field.label, value, field.unit, chip.source, basis)
