"""What makes a comparison of chips fair: one speed for each user, and the best weights that each chip can compute."""

from nodehour.catalog import Chip
from nodehour.model import WEIGHT_FORMATS, FormatName
from nodehour.scenario.presets import READING_TOKENS_PER_S
from nodehour.serving.replica.service import Service


def speed_floor(service: Service) -> float | None:
    """The speed per user that stands in for a target. Without one, the slowest chip would look cheapest."""
    inputs = service.inputs
    is_read = service.model.architecture.generates and inputs.preset != "batch"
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
