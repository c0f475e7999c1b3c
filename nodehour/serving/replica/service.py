"""What is to be served, with every name looked up, whatever the chip."""

from typing import Any, Literal, NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import ChosenModel, choose_model
from nodehour.model import Architecture, FormatName
from nodehour.scenario.serving import PERCENTILES, MeasuredServing, Serving
from nodehour.serving.replica.load import Load, load_of
from nodehour.serving.replica.steady import Arrivals
from nodehour.serving.replica.technique_timing import TechniqueConstants
from nodehour.serving.replica.timing import SpeedConstants
from nodehour.serving.replica.work import usual_cache


class Service(NamedTuple):
    inputs: Serving
    model: ChosenModel
    weights: FormatName
    kv_cache: Literal["bf16", "fp8"]
    measured: MeasuredServing | None  # None also where the measurement is of another model
    measured_chip: Chip | None
    load: Load
    prefill_chip: Chip | None = None
    # In place of the shipped ones, to score a fit that left a publisher out.
    constants: SpeedConstants | None = None
    technique_constants: TechniqueConstants | None = None

    @property
    def arrivals(self) -> Arrivals:
        return Arrivals(self.load.is_rate, self.inputs.prompt_spread, PERCENTILES[self.inputs.percentile])

    @property
    def wanted_tokens_per_s(self) -> float | None:
        """Returns the throughput that the load asks for, if any."""
        rate = self.load.requests_per_s
        return rate * self.inputs.output_tokens if rate else self.load.tokens_per_s

    def gpus_per_machine(self, chip: Chip) -> int:
        return self.inputs.gpus_per_machine or chip.gpus_per_machine

    def with_inputs(self, **changes: Any) -> "Service":
        """Returns the same service with other inputs. Defaults that follow from them are not worked out again."""
        return self._replace(inputs=self.inputs.model_copy(update=changes))

    def with_cache(self, kv_cache: Literal["bf16", "fp8"]) -> "Service":
        """Returns the same service with this precision stated for its cache."""
        engine = self.inputs.engine.model_copy(update={"kv_cache": kv_cache})
        return self.with_inputs(engine=engine)._replace(kv_cache=kv_cache)


def service_for(serving: Serving, catalog: Catalog) -> Service:
    model = choose_model(serving, catalog, "serving")
    weights = serving.weights or model.architecture.quantisation.weights.name
    if not model.architecture.generates:
        serving = _without_replies(serving, model.architecture)
    measured = serving.measured
    measured_chip = catalog.chip(measured.chip, "serving.measured.chip") if measured else None
    if measured and not model.is_called(measured.model or model.name):
        measured = measured_chip = None
    return Service(
        inputs=serving,
        model=model,
        weights=weights,
        kv_cache=serving.engine.kv_cache or usual_cache(model.architecture, weights),
        measured=measured,
        measured_chip=measured_chip,
        load=load_of(serving),
        prefill_chip=catalog.chip(serving.prefill_chip, "serving.prefill_chip") if serving.prefill_chip else None,
    )


def _without_replies(serving: Serving, model: Architecture) -> Serving:
    """The inputs with the defaults of a model that returns one result: no reply, and so no speed to write it at."""
    defaults: dict[str, Any] = {"user_tokens_per_s": None}
    if not serving.tokens_per_month[1]:
        defaults["output_tokens"] = 1
    if not model.kv_bytes_per_token():  # an encoder has no cache to hit
        defaults["cache_hit_rate"] = 0
    return serving.with_defaults({name: value for name, value in defaults.items() if not serving.stated(name)})
