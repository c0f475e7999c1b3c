"""The four budgets of the busiest machine: RAM, cores, API network and start-up."""

from dataclasses import dataclass

from nodehour.rounding import round_up
from nodehour.scenario.host import Host
from nodehour.serving.memory import checkpoint_bytes
from nodehour.serving.sheet import Deployment
from nodehour.units import GB

OS_RAM_GB = 32
RAM_GB_PER_GPU = 2
RAM_GB_PER_USER = 0.025
BASE_CORES = 4
CORES_PER_REPLICA = 2
USERS_PER_CORE = 16
RAM_TO_VRAM_BALANCE = 1.5
INSTANT_TOKENS_PER_S = 30


@dataclass(frozen=True)
class Load:
    """What the busiest machine carries, with replicas spread evenly over the machines."""

    machines: int
    replicas: int
    gpus: int
    users: int
    vram_gb: float
    weights_gb: float
    offload_gb: float
    prompt_tokens: int
    user_tokens_per_s: float


def busiest_load(deployment: Deployment) -> Load:
    placement, inputs, plan = deployment.placement, deployment.service.inputs, deployment.plan
    replicas = round_up(placement.replicas / placement.machines)
    gpus = min(placement.gpus_per_machine, replicas * placement.gpus_per_replica)
    return Load(
        machines=placement.machines,
        replicas=replicas,
        gpus=gpus,
        users=min(inputs.users or plan.users_that_fit, replicas * plan.users_per_replica) if plan else 0,
        vram_gb=gpus * deployment.chip.memory_gb,
        weights_gb=checkpoint_bytes(deployment.service) / GB if plan else deployment.desk.weights_gb,
        offload_gb=gpus * plan.memory.offload_bytes / GB if plan and plan.memory else 0,
        prompt_tokens=inputs.prompt_tokens,
        user_tokens_per_s=inputs.user_tokens_per_s or INSTANT_TOKENS_PER_S,
    )


def ram_parts_gb(load: Load) -> dict[str, float]:
    return {
        "Operating system": OS_RAM_GB,
        "Weights or offload": max(load.weights_gb, load.offload_gb),
        "GPU workers": RAM_GB_PER_GPU * load.gpus,
        "Users": RAM_GB_PER_USER * load.users,
    }


def core_parts(load: Load) -> dict[str, float]:
    return {
        "Operating system": BASE_CORES,
        "Replicas": CORES_PER_REPLICA * load.replicas,
        "GPU workers": load.gpus,
        "Users": round_up(load.users / USERS_PER_CORE),
    }


def network_in_gbps(load: Load, host: Host) -> float:
    request_bytes = load.prompt_tokens * host.bytes_per_token + host.payload_bytes
    return load.users * request_bytes / host.arrival_window_s * 8 / GB


def network_out_gbps(load: Load, host: Host) -> float:
    return load.users * load.user_tokens_per_s * host.bytes_per_token * 8 / GB


def startup_overlapped_s(load: Load, host: Host) -> float:
    return load.weights_gb / min(host.read_gb_per_s, host.transfer_gb_per_s) + host.init_s


def startup_serial_s(load: Load, host: Host) -> float:
    return load.weights_gb / host.read_gb_per_s + load.weights_gb / host.transfer_gb_per_s + host.init_s


@dataclass(frozen=True)
class Budgets:
    load: Load
    ram_parts_gb: dict[str, float]
    core_parts: dict[str, float]
    network_in_gbps: float
    network_out_gbps: float
    startup_overlapped_s: float
    startup_serial_s: float

    @property
    def ram_gb(self) -> float:
        return sum(self.ram_parts_gb.values())

    @property
    def cores(self) -> int:
        return round_up(sum(self.core_parts.values()))

    @property
    def network_gbps(self) -> float:
        """A port carries both directions at once, so they are never added."""
        return max(self.network_in_gbps, self.network_out_gbps)


def budgets_for(load: Load, host: Host) -> Budgets:
    return Budgets(
        load,
        ram_parts_gb(load),
        core_parts(load),
        network_in_gbps(load, host),
        network_out_gbps(load, host),
        startup_overlapped_s(load, host),
        startup_serial_s(load, host),
    )
