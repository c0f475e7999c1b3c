"""What makes a comparison of chips fair: one speed for each user, and the best weights that each chip can compute."""

from nodehour.catalog import Chip
from nodehour.model import WEIGHT_FORMATS, FormatName
from nodehour.scenario.presets import READING_TOKENS_PER_S
from nodehour.serving.plan import ServingPlan, plan_for
from nodehour.serving.replica.service import Service
from nodehour.serving.replica.targets import Targets


def speed_floor(service: Service) -> float | None:
    """The speed per user that stands in for a target. Without one, the slowest chip would look cheapest."""
    inputs = service.inputs
    is_read = service.model.architecture.generates and inputs.is_waited_for
    return READING_TOKENS_PER_S if is_read and not inputs.user_tokens_per_s else None


def at_comparable_speed(service: Service) -> Service:
    floor = speed_floor(service)
    return service.with_inputs(user_tokens_per_s=floor) if floor and not service.inputs.gpus else service


def native_four_bits(chip: Chip) -> FormatName | None:
    """The 4-bit format that the chip multiplies in, if any."""
    if not chip.fp4_tflops:
        return None
    return "nvfp4" if chip.vendor == "NVIDIA" else "mxfp4"


def best_weights(service: Service, chip: Chip) -> FormatName:
    """The narrowest format that the chip multiplies in, unless the weights are already as narrow and suit it."""
    now, native = service.weights, native_four_bits(chip) or ("fp8" if chip.fp8_tflops else "bf16")
    # NVIDIA's FP4 chips multiply in MXFP4 too.
    suits_chip = now == "mxfp4" or WEIGHT_FORMATS[now].bits < WEIGHT_FORMATS[native].bits
    return now if suits_chip else native


class PlansByChip:
    """This sizes the same demand on other chips at the same speed per user, each when a table first asks."""

    def __init__(self, chosen: ServingPlan) -> None:
        self.chosen, self.service = chosen, at_comparable_speed(chosen.service)
        self._plans: dict[tuple[str, str], ServingPlan] = {}
        if self.service is chosen.service or (
            chosen.estimate and Targets.of(self.service.inputs).are_met_by(chosen.estimate.at_percentile)
        ):
            self._plans[chosen.chip.id, chosen.service.weights] = chosen

    def on(self, chip: Chip, weights: FormatName | None = None) -> ServingPlan:
        key = chip.id, weights or self.service.weights
        if key not in self._plans:
            self._plans[key] = plan_for(self.service._replace(weights=weights or self.service.weights), chip)
        return self._plans[key]
