"""The serving desk: a rule of thumb from the size of the weights and one benchmark."""

from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.model import WEIGHT_FORMATS
from nodehour.serving.replica.service import Service
from nodehour.text.rounding import round_up, within
from nodehour.text.units import GB
from nodehour.workload import Placement

REPLICA_SIZES = (1, 2, 4, 8)
STARTING_NODES = 2


class Desk(NamedTuple):
    chip: Chip
    bytes_per_parameter: float
    weights_gb: float
    replica_memory_gb: float
    replica_tokens_per_s: float | None
    is_sized: bool  # False for a starting shape, which no target and measurement stand behind
    placement: Placement


def gpus_per_replica(replica_memory_gb: float, chip_memory_gb: float, gpus_per_node: int) -> int:
    needed = replica_memory_gb / chip_memory_gb
    return next((size for size in REPLICA_SIZES if within(needed, size)), round_up(needed, gpus_per_node))


def replica_tokens_per_s(service: Service, chip: Chip, gpus: int) -> float | None:
    """Returns the measurement carried to other GPUs by total memory bandwidth, which is what bounds decoding."""
    measured, there = service.measured, service.measured_chip
    if measured is None or there is None:
        return None
    return measured.tokens_per_s * ((gpus * chip.bandwidth_tb_s) / (measured.gpus * there.bandwidth_tb_s))


def is_measured(service: Service, chip: Chip, gpus: int) -> bool:
    measured = service.measured
    if measured is None or measured.weights not in (None, service.weights):
        return False
    return service.measured_chip == chip and measured.gpus == gpus


def desk_for(service: Service, chip: Chip) -> Desk:
    per_node, target = service.gpus_per_machine(chip), service.wanted_tokens_per_s
    bytes_per_parameter = WEIGHT_FORMATS[service.weights].bits / 8
    weights_gb = service.model.parameters * bytes_per_parameter / GB
    memory_gb = weights_gb * (1 + service.inputs.headroom)
    gpus = gpus_per_replica(memory_gb, chip.memory_gb, per_node)
    rate = replica_tokens_per_s(service, chip, gpus)
    replicas = round_up(target / rate) if target and rate else max(1, STARTING_NODES * per_node // gpus)
    placement = Placement(replicas, gpus, per_node)
    return Desk(chip, bytes_per_parameter, weights_gb, memory_gb, rate, bool(target and rate), placement)
