"""The budgets of the busiest machine: RAM, cores, drives, API network and start-up."""

from dataclasses import dataclass
from functools import cached_property

from nodehour.host.demand import Demand
from nodehour.host.software import Stack
from nodehour.scenario.host import Host
from nodehour.text.rounding import round_up
from nodehour.text.units import GB

OS_RAM_GB = 32
RAM_GB_PER_GPU = 2
RAM_GB_PER_USER = 0.025
BASE_CORES = 4
CORES_PER_REPLICA = 2
USERS_PER_CORE = 16
RAM_TO_VRAM_BALANCE = 1.5
TOKENISER_TOKENS_PER_S = {"slow": 50_000, "typical": 200_000, "fast": 500_000}  # planning figures, for one core


@dataclass(frozen=True)
class Share:
    """One workload's replicas on one machine."""

    demand: Demand
    replicas: int

    @property
    def gpus(self) -> int:
        placement = self.demand.placement
        return min(placement.gpus_per_machine, self.replicas * placement.gpus_per_replica)

    @property
    def users(self) -> int:
        return min(self.demand.users, self.replicas * self.demand.users_per_replica)

    @property
    def offload_gb(self) -> float:
        return self.gpus * self.demand.offload_gb_per_gpu

    @property
    def model_ram_gb(self) -> float:
        return max(self.demand.weights_gb, self.offload_gb)


@dataclass(frozen=True)
class Budgets:
    """Replicas are spread evenly over `machines`; `replicas`, `gpus` and `users` are those on the busiest."""

    demand: Demand
    host: Host
    stack: Stack
    machines: int

    @cached_property
    def shares(self) -> list[Share]:
        return [Share(self.demand, round_up(self.demand.placement.replicas / self.machines))]

    @cached_property
    def replicas(self) -> int:
        return sum(share.replicas for share in self.shares)

    @cached_property
    def gpus(self) -> int:
        return sum(share.gpus for share in self.shares)

    @cached_property
    def users(self) -> int:
        return sum(share.users for share in self.shares)

    @property
    def weights_gb(self) -> float:
        return sum(share.demand.weights_gb for share in self.shares)

    @property
    def balanced_ram_gb(self) -> float:
        return RAM_TO_VRAM_BALANCE * self.gpus * self.demand.chip.memory_gb

    @property
    def offload_gb(self) -> float:
        return sum(share.offload_gb for share in self.shares)

    @property
    def gpu_load_gb(self) -> float:
        return sum(share.gpus * share.demand.load_gb_per_gpu for share in self.shares) + self.offload_gb

    @property
    def queues(self) -> list[tuple[int, float]]:
        """Requests, and the KV of one in GB. A stated number is taken to be of the largest requests."""
        if stated := self.host.queued_requests:
            return [(stated, max(share.demand.kv_gb_per_request for share in self.shares))]
        return [(share.users, share.demand.kv_gb_per_request) for share in self.shares]

    @property
    def queued_kv_gb(self) -> float:
        return sum(requests * kv_gb for requests, kv_gb in self.queues) if self.host.queued_kv else 0

    @cached_property
    def ram_parts_gb(self) -> dict[str, float]:
        # In unified memory the weights are read straight into the pool that the GPU uses, so they count once.
        model = (
            {"GPU load": self.gpu_load_gb}
            if self.demand.chip.unified_memory
            else {"Weights or offload": sum(share.model_ram_gb for share in self.shares)}
        )
        return {
            "Operating system": OS_RAM_GB,
            **model,
            "Queued KV": self.queued_kv_gb,
            "GPU workers": RAM_GB_PER_GPU * self.gpus,
            "Users": RAM_GB_PER_USER * self.users,
            "Software": self.stack.ram_gb,
        }

    @property
    def ram_gb(self) -> float:
        return sum(self.ram_parts_gb.values())

    @cached_property
    def core_parts(self) -> dict[str, int]:
        return {
            "Operating system": BASE_CORES,
            "Replicas": CORES_PER_REPLICA * self.replicas,
            "GPU workers": self.gpus,
            "Users": round_up(self.users / USERS_PER_CORE),
            "Software": round_up(self.stack.logical_cpus / self.host.smt),
        }

    @property
    def cores(self) -> int:
        return sum(self.core_parts.values())

    @property
    def tokenising_tokens_per_s(self) -> float:
        return sum(share.users * share.demand.prompt_tokens for share in self.shares) / self.host.arrival_window_s

    @property
    def tokens_per_s_per_core(self) -> float:
        return self.host.tokeniser_tokens_per_s or TOKENISER_TOKENS_PER_S[self.host.tokeniser]

    @property
    def tokenising_cores(self) -> float:
        return self.tokenising_tokens_per_s / self.tokens_per_s_per_core

    @property
    def cores_with_tokenising(self) -> int:
        """Tokenising runs on the users' cores, and needs more only where it outgrows them."""
        return self.cores + max(0, round_up(self.tokenising_cores) - self.core_parts["Users"])

    @property
    def storage_gb(self) -> float:
        return self.weights_gb + self.stack.storage_gb

    @property
    def network_in_gbps(self) -> float:
        width, payload = self.host.bytes_per_token, self.host.payload_bytes
        arriving_bytes = sum(share.users * (share.demand.prompt_tokens * width + payload) for share in self.shares)
        return arriving_bytes / self.host.arrival_window_s * 8 / GB

    @property
    def network_out_gbps(self) -> float:
        tokens_per_s = sum(share.users * share.demand.user_tokens_per_s for share in self.shares)
        return tokens_per_s * self.host.bytes_per_token * 8 / GB

    @property
    def network_gbps(self) -> float:
        """A port carries both directions at once, so they are never added."""
        return max(self.network_in_gbps, self.network_out_gbps)

    @property
    def startup_overlapped_s(self) -> float:
        return self.weights_gb / min(self.host.read_gb_per_s, self.host.transfer_gb_per_s) + self.host.init_s

    @property
    def startup_serial_s(self) -> float:
        weights_gb, host = self.weights_gb, self.host
        return weights_gb / host.read_gb_per_s + weights_gb / host.transfer_gb_per_s + host.init_s
