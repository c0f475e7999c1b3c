"""Everything but the layout that memory and speed depend on, as plain numbers that can key a cache."""

from collections.abc import Collection
from typing import NamedTuple, get_args

from nodehour.catalog import Chip
from nodehour.scenario.cluster import Topology
from nodehour.scenario.training import Method, Precision, StateFormat
from nodehour.scenario.training_software import Saver, Stack
from nodehour.text.units import GB, TERA
from nodehour.training.layout.shape import ModelShape

STACKS: tuple[Stack, ...] = get_args(Stack)
EAGER, TUNED = STACKS.index("eager"), STACKS.index("tuned")
# Weights, gradients and optimiser, in bytes a trained parameter (arXiv 1910.02054).
STATE_BYTES: dict[StateFormat, tuple[float, float, float]] = {
    "mixed": (2, 2, 12),
    "autocast": (4, 4, 8),
    "bf16": (2, 2, 4),
    "8bit": (2, 2, 2),
}
NF4_BYTES = 0.5 + 0.127 / 8  # four bits, and the doubly quantised scales
_NETWORK_GBPS_BY_PCIE = {3: 100, 4: 200, 5: 400, 6: 800}
_PCIE_5_GB_S = 64
_GRACE_LINK_GB_S = 450  # NVLink-C2C, one way, shared by the GPUs of one superchip
_POD_GPUS = 3_072  # Llama 3's cluster (arXiv 2407.21783)
_SERVERS_PER_RACK = 2
_H100_TFLOPS_PER_WATT = 989 / 700  # stands in for a chip whose power is not known


class Hardware(NamedTuple):
    """Hardware describes the GPUs and their links. Rates are for one GPU, each second, in one direction."""

    bf16_flops: float
    matrix_flops: float  # at the run's precision
    tflops_per_watt: float
    memory_bytes: float
    memory_bytes_per_s: float
    is_nvidia: bool
    link_bytes_per_s: float
    link_is_mesh: bool
    domain_gpus: int
    network_bytes_per_s: float
    host_link_bytes_per_s: float
    gpus_per_node: int
    count_step: int  # GPUs come in multiples of it: a node's, or 1 for a workstation's cards
    servers_per_rack: int
    racks_per_pod: int
    oversubscription: float

    @property
    def pod_gpus(self) -> int:
        return self.gpus_per_node * self.servers_per_rack * self.racks_per_pod


class Recipe(NamedTuple):
    sequence_length: int
    stack: int  # a place in STACKS
    trains_all: bool
    adapter_parameters: float
    frozen_bytes: float  # a parameter, averaged over the quantised and the rest
    is_quantised: bool
    weight_bytes: float
    gradient_bytes: float
    optimiser_bytes: float
    autocast: bool
    master_bytes: float  # of the copy of the weights that the optimiser updates
    upcasts_frozen: bool  # PEFT's prepare_model_for_kbit_training turns all that is not quantised into FP32
    chunks_loss: bool
    offloads_activations: bool
    offloads_optimiser: bool
    offloads_weights: bool
    flash_attention: bool = True  # false only for measured runs from before it existed

    @property
    def offloads(self) -> bool:
        return self.offloads_activations | self.offloads_optimiser | self.offloads_weights

    @property
    def state_bytes_per_parameter(self) -> float:
        return self.weight_bytes + self.gradient_bytes + self.optimiser_bytes


class RunSetup(NamedTuple):
    shape: ModelShape
    hardware: Hardware
    recipe: Recipe


def peak_at(chip: Chip, precision: Precision) -> float | None:
    return {"bf16": chip.bf16_tflops, "fp8": chip.fp8_tflops, "fp4": chip.fp4_tflops}[precision]


def _host_link_gb_s(chip: Chip) -> float:
    if chip.id.startswith(("gh", "gb")) and chip.vendor == "NVIDIA":  # a Grace CPU serves one Hopper or two Blackwells
        return _GRACE_LINK_GB_S / min(2, chip.gpus_per_node)
    return _PCIE_5_GB_S * 2.0 ** ((chip.pcie_gen or 5) - 5)


def hardware_for(chip: Chip, peak_tflops: float, precision: Precision, site: Topology) -> Hardware:
    """Returns the hardware's rates. A precision that the chip lacks runs at the BF16 rate."""
    gain = (peak_at(chip, precision) or 0) / (chip.bf16_tflops or peak_tflops) if precision != "bf16" else 1
    domain = chip.link_domain_gpus or chip.gpus_per_node
    servers = site.servers_per_rack or max(_SERVERS_PER_RACK, domain // chip.gpus_per_node)
    return Hardware(
        bf16_flops=peak_tflops * TERA,
        matrix_flops=peak_tflops * TERA * max(1, gain),
        tflops_per_watt=(chip.bf16_tflops or peak_tflops) / chip.power_w if chip.power_w else _H100_TFLOPS_PER_WATT,
        memory_bytes=chip.visible_bytes,
        memory_bytes_per_s=chip.bandwidth_tb_s * TERA,
        is_nvidia=chip.vendor in ("NVIDIA", ""),
        link_bytes_per_s=(chip.link_gb_s or _PCIE_5_GB_S) * GB,
        link_is_mesh="mesh" in chip.link_kind,
        domain_gpus=domain,
        network_bytes_per_s=(site.network_gbps or _NETWORK_GBPS_BY_PCIE.get(chip.pcie_gen or 5, 800)) * GB / 8,
        host_link_bytes_per_s=_host_link_gb_s(chip) * GB,
        gpus_per_node=chip.gpus_per_machine,
        count_step=chip.gpus_per_node,
        servers_per_rack=servers,
        racks_per_pod=site.racks_per_pod or max(1, _POD_GPUS // (servers * chip.gpus_per_machine)),
        oversubscription=site.oversubscription,
    )


def recipe_for(
    shape: ModelShape,
    *,
    sequence_length: int,
    stack: Stack,
    state_format: StateFormat,
    method: Method = "full",
    lora_rank: int = 16,
    savers: Collection[Saver] = (),
) -> Recipe:
    quantised_share = min(1, shape.quantisable_parameters / shape.parameters) if method == "qlora" else 0
    weights, gradients, optimiser = STATE_BYTES[state_format]
    return Recipe(
        sequence_length=sequence_length,
        stack=STACKS.index(stack),
        trains_all=method == "full",
        adapter_parameters=0 if method == "full" else lora_rank * shape.adapter_parameters_per_rank,
        frozen_bytes=0 if method == "full" else 2 - quantised_share * (2 - NF4_BYTES),
        is_quantised=method == "qlora",
        weight_bytes=weights,
        gradient_bytes=gradients,
        optimiser_bytes=optimiser,
        autocast=state_format == "autocast" and method == "full",
        master_bytes=4 if state_format == "mixed" else weights,
        upcasts_frozen=method == "qlora" and stack == "eager" and state_format != "bf16",
        chunks_loss="chunked_loss" in savers,
        offloads_activations="offload_activations" in savers,
        offloads_optimiser="offload_optimiser" in savers,
        offloads_weights="offload_weights" in savers,
    )


def trained_parameters(shape: ModelShape, recipe: Recipe) -> float:
    return shape.parameters * recipe.trains_all + recipe.adapter_parameters


def state_bytes(shape: ModelShape, recipe: Recipe) -> float:
    """Returns the bytes of one copy of the weights, gradients and optimiser."""
    return trained_parameters(shape, recipe) * recipe.state_bytes_per_parameter + shape.parameters * recipe.frozen_bytes
