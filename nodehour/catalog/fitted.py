"""Constants fitted to public measurements. `python -m nodehour.evidence.refit` writes them."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel

from nodehour.catalog.paths import DATA

RUNTIME_FILE = DATA / "fitted_runtime_memory.json"
COUNT_RANGE_FILES = {
    "serving": DATA / "fitted_count_range.json",
    "techniques": DATA / "fitted_count_range_techniques.json",
}


class RuntimeMemory(BaseModel, frozen=True):
    context_bytes: float  # held outside PyTorch on a GPU with no NCCL
    bytes_per_logit: float  # for each sequence and vocabulary entry, over all the sampler's copies
    bytes_per_activation: float  # for each token in the batch and each unit of the hidden size
    bytes_per_routed_activation: float  # the same again for each expert that a token is sent to
    source_url: str


@cache
def runtime_memory() -> RuntimeMemory:
    return RuntimeMemory.model_validate_json(RUNTIME_FILE.read_bytes())


class Range(BaseModel, frozen=True):
    """The ends of an 80% range of measured ÷ predicted, from the errors on publishers left out of the fit."""

    low: float
    high: float

    def around(self, predicted: float, spread: float = 1) -> tuple[float, float]:
        """Returns the low and the high end. A `spread` above 1 widens them, for a case with little evidence."""
        return predicted * self.low**spread, predicted * self.high**spread


class FittedSpeed(BaseModel, frozen=True):
    constants: dict[str, float]
    ranges: dict[str, Range]  # by measured column


def speed_file(study_name: str) -> Path:
    return DATA / f"fitted_{study_name}.json"


@cache
def fitted_speed(study_name: str) -> FittedSpeed:
    return FittedSpeed.model_validate_json(speed_file(study_name).read_bytes())


@cache
def count_range(study_name: str = "serving") -> Range:
    """Returns the GPUs that measured deployments took ÷ the GPUs planned for them."""
    return Range.model_validate_json(COUNT_RANGE_FILES[study_name].read_bytes())
