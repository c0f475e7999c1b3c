"""The candidates of a service on a chip, which outlive a change of its demand or its targets."""

from functools import cached_property, lru_cache

from nodehour.catalog import Chip
from nodehour.scenario.demand import DEMAND_UNITS
from nodehour.serving.replica.calibration import calibration_for
from nodehour.serving.replica.capacity import Candidate
from nodehour.serving.replica.layouts import shapes_for
from nodehour.serving.replica.load import Load
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.shape import ReplicaShape
from nodehour.serving.replica.speed import Calibration
from nodehour.serving.replica.targets import Targets

_AMOUNTS = ("users", "target_tokens_per_s", *(name for unit in DEMAND_UNITS for name in unit))
# A candidate is handed its load and its targets, and it has a config as the service's model.
_NOT_READ = dict.fromkeys((*_AMOUNTS, *Targets._fields, "config", "name", "request_log"))
_CACHED = 256  # a page compares a dozen, and a team shares the cache


class Candidates:
    """This works out each shape once."""

    def __init__(self, service: Service, chip: Chip, calibration: Calibration | None) -> None:
        self._service, self._chip, self.calibration = service, chip, calibration
        self._by_shape: dict[ReplicaShape, Candidate] = {}

    @cached_property
    def shapes(self) -> tuple[ReplicaShape, ...]:
        """Returns the shapes to try. Where none can run, it is the stated one, so that its fault can be named."""
        engine = self._service.inputs.engine
        return tuple(shapes_for(self._service, self._chip)) or (ReplicaShape(1, engine.pp or 1, engine.attention_dp),)

    def of(self, shape: ReplicaShape) -> Candidate:
        if shape not in self._by_shape:
            self._by_shape[shape] = Candidate(self._service, self._chip, shape, self.calibration)
        return self._by_shape[shape]


def candidates_for(service: Service, chip: Chip) -> Candidates:
    """Returns the candidates, whose own service keeps nothing of the load but its kind."""
    kind = Load(requests_per_s=1) if service.load.is_rate else Load()
    unloaded = service.with_inputs(**_NOT_READ)._replace(load=kind)
    return _remembered(unloaded, chip, calibration_for(service), frozenset(service.inputs.engine.model_fields_set))


@lru_cache(maxsize=_CACHED)
def _remembered(service: Service, chip: Chip, calibration: Calibration | None, stated: frozenset[str]) -> Candidates:
    """`stated` is in the key because equal engines may differ in what was stated."""
    return Candidates(service, chip, calibration)
