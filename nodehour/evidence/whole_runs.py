"""Published complete trainings, beside what the desk gives for them on its defaults."""

from dataclasses import dataclass
from functools import cache

from nodehour.catalog import builtin_catalog
from nodehour.catalog.training_runs import WholeRun, whole_runs
from nodehour.scenario.training import Training
from nodehour.training import desk


@dataclass(frozen=True)
class AgainstDesk:
    run: WholeRun
    chip_name: str
    desk_gpu_hours: float
    utilisation: float  # on 6N, over all the published hours

    @property
    def error(self) -> float:
        return self.desk_gpu_hours / self.run.gpu_hours - 1


@cache
def against_desk() -> tuple[AgainstDesk, ...]:
    utilisation, margin = (Training.model_fields[name].default for name in ("utilisation", "margin"))

    def compared(run: WholeRun) -> AgainstDesk:
        chip = builtin_catalog().chips[run.chip]
        flops, peak = desk.compute_flops(run.active_parameters, run.tokens), chip.bf16_tflops or 0
        at_peak = desk.gpu_hours(flops, peak, margin=0)
        return AgainstDesk(run, chip.name, desk.gpu_hours(flops, peak * utilisation, margin), at_peak / run.gpu_hours)

    return tuple(map(compared, whole_runs()))
