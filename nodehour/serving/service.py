"""What is to be served, with every name looked up, whatever the chip."""

from typing import Literal, NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import ChosenModel, choose_model
from nodehour.model import FormatName
from nodehour.scenario.serving import Measured, Serving


class Service(NamedTuple):
    inputs: Serving
    model: ChosenModel
    weights: FormatName
    kv_cache: Literal["bf16", "fp8"]
    measured: Measured | None  # None also where the measurement is of another model
    measured_chip: Chip | None

    def gpus_per_machine(self, chip: Chip) -> int:
        return self.inputs.gpus_per_machine or chip.gpus_per_node


def service_for(serving: Serving, catalog: Catalog) -> Service:
    model = choose_model(serving, catalog, "serving")
    checkpoint = model.architecture.quantisation
    measured = serving.measured
    measured_chip = catalog.chip(measured.chip, "serving.measured.chip") if measured else None
    if measured and (measured.model or model.name).lower() != model.name.lower():
        measured = measured_chip = None
    return Service(
        inputs=serving,
        model=model,
        weights=serving.weights or checkpoint.weights.name,
        kv_cache=serving.engine.kv_cache or checkpoint.kv_cache,
        measured=measured,
        measured_chip=measured_chip,
    )
