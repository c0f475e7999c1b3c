"""The budgets of the busiest machine: RAM, cores, drives, API network and start-up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from nodehour.catalog import Chip
from nodehour.host.packing import Mix, Packing
from nodehour.host.software import Stack
from nodehour.scenario.host import Host
from nodehour.text.rounding import round_up
from nodehour.text.units import GB
from nodehour.workload import GpuPool, Requests

OS_RAM_GB = 32
RAM_GB_PER_GPU = 2
RAM_GB_PER_USER = 0.025
BASE_CORES = 4
CORES_PER_REPLICA = 2
USERS_PER_CORE = 16
RAM_TO_VRAM_BALANCE = 1.5
TOKENISER_TOKENS_PER_S = {"slow": 50_000, "typical": 200_000, "fast": 500_000}  # planning figures, for one core


@dataclass(frozen=True)
class PoolShare:
    """One pool's replicas on one machine."""

    pool: GpuPool
    replicas: int

    @property
    def requests(self) -> Requests:
        return self.pool.requests or Requests()

    @property
    def gpus(self) -> int:
        placement = self.pool.placement
        return min(placement.gpus_per_machine, self.replicas * placement.gpus_per_replica)

    @property
    def users(self) -> int:
        return min(self.requests.users, self.replicas * self.requests.users_per_replica)

    @property
    def offload_gb(self) -> float:
        return self.gpus * self.pool.offload_gb_per_gpu

    @property
    def model_ram_gb(self) -> float:
        return max(self.pool.weights_gb, self.offload_gb)

    @property
    def loading_ram_gb(self) -> float:
        """The RAM beyond that, while every GPU's process holds its own copy of the weights."""
        return max(0, self.pool.each_gpu_loads_weights * self.gpus * self.pool.weights_gb - self.model_ram_gb)


@dataclass(frozen=True)
class Budgets:
    """The needs of one machine, of which there are `machines`. The replicas, GPUs and users are those on it."""

    shares: list[PoolShare]
    host: Host
    stack: Stack
    machines: int

    @property
    def chip(self) -> Chip:
        return self.shares[0].pool.chip

    @property
    def mixes(self) -> list["Budgets"]:
        """The budgets of each different machine that these stand for."""
        return [self]

    def busiest(self, figure: Callable[["Budgets"], float]) -> "Budgets":
        return max(self.mixes, key=figure)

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
        return sum(share.pool.weights_gb for share in self.shares)

    @property
    def balanced_ram_gb(self) -> float:
        return RAM_TO_VRAM_BALANCE * self.gpus * self.chip.memory_gb

    @property
    def offload_gb(self) -> float:
        return sum(share.offload_gb for share in self.shares)

    @property
    def gpu_load_gb(self) -> float:
        return sum(share.gpus * share.pool.load_gb_per_gpu for share in self.shares) + self.offload_gb

    @property
    def queues(self) -> list[tuple[int, float]]:
        """The requests queued, and the KV of one in GB. A stated number is taken to be of the largest requests."""
        if stated := self.host.queued_requests:
            return [(stated, max(share.requests.kv_gb_per_request for share in self.shares))]
        return [(share.users, share.requests.kv_gb_per_request) for share in self.shares]

    @property
    def queued_kv_gb(self) -> float:
        return sum(requests * kv_gb for requests, kv_gb in self.queues) if self.host.queued_kv else 0

    @cached_property
    def ram_parts_gb(self) -> dict[str, float]:
        # In unified memory the weights are read straight into the pool that the GPU uses, so they count once.
        model = (
            {"GPU load": self.gpu_load_gb}
            if self.chip.unified_memory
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

    @property
    def ram_while_loading_gb(self) -> float:
        return self.ram_gb + sum(share.loading_ram_gb for share in self.shares)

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
        return sum(share.users * share.requests.prompt_tokens for share in self.shares) / self.host.arrival_window_s

    @property
    def tokens_per_s_per_core(self) -> float:
        return self.host.tokeniser_tokens_per_s or TOKENISER_TOKENS_PER_S[self.host.tokeniser]

    @property
    def tokenising_cores(self) -> float:
        return self.tokenising_tokens_per_s / self.tokens_per_s_per_core

    @property
    def cores_with_tokenising(self) -> int:
        """The cores needed. Tokenising runs on the users' cores, and needs more only where it outgrows them."""
        return self.cores + max(0, round_up(self.tokenising_cores) - self.core_parts["Users"])

    @property
    def storage_gb(self) -> float:
        return self.weights_gb + self.stack.storage_gb

    @property
    def network_in_gbps(self) -> float:
        width, payload = self.host.bytes_per_token, self.host.payload_bytes
        arriving_bytes = sum(share.users * (share.requests.prompt_tokens * width + payload) for share in self.shares)
        return arriving_bytes / self.host.arrival_window_s * 8 / GB

    @property
    def network_out_gbps(self) -> float:
        tokens_per_s = sum(share.users * share.requests.user_tokens_per_s for share in self.shares)
        return tokens_per_s * self.host.bytes_per_token * 8 / GB

    @property
    def network_gbps(self) -> float:
        """The busier direction's rate. A port carries both at once, so they are never added."""
        return max(self.network_in_gbps, self.network_out_gbps)

    @property
    def startup_overlapped_s(self) -> float:
        return self.weights_gb / min(self.host.read_gb_per_s, self.host.transfer_gb_per_s) + self.host.init_s

    @property
    def startup_serial_s(self) -> float:
        weights_gb, host = self.weights_gb, self.host
        return weights_gb / host.read_gb_per_s + weights_gb / host.transfer_gb_per_s + host.init_s


@dataclass(frozen=True)
class PeakBudgets(Budgets):
    """The needs of shared machines. They are built alike, so each budget is that of the mix that needs most."""

    each_mix: list[Budgets]

    @property
    def mixes(self) -> list[Budgets]:
        return self.each_mix

    @cached_property
    def ram_parts_gb(self) -> dict[str, float]:
        return self.busiest(lambda mix: mix.ram_gb).ram_parts_gb

    @cached_property
    def core_parts(self) -> dict[str, int]:
        return self.busiest(lambda mix: mix.cores).core_parts

    @cached_property
    def users(self) -> int:
        return max(mix.users for mix in self.mixes)

    @property
    def cores_with_tokenising(self) -> int:
        return max(mix.cores_with_tokenising for mix in self.mixes)

    @property
    def tokenising_tokens_per_s(self) -> float:
        return max(mix.tokenising_tokens_per_s for mix in self.mixes)

    @property
    def weights_gb(self) -> float:
        return max(mix.weights_gb for mix in self.mixes)

    @property
    def network_in_gbps(self) -> float:
        return max(mix.network_in_gbps for mix in self.mixes)

    @property
    def network_out_gbps(self) -> float:
        return max(mix.network_out_gbps for mix in self.mixes)


def budgets_for(packing: Packing, stated_machines: int | None, host: Host, stack: Stack) -> Budgets:
    """Returns the budgets that every machine is built for. A lone pool spreads evenly over all that are stated."""

    def of(mix: Mix) -> Budgets:
        shares = [PoolShare(pool, held) for pool, held in zip(packing.pools, mix.replicas, strict=True) if held]
        return Budgets(shares, host, stack, mix.machines)

    if len(packing.pools) == 1:
        machines = max(stated_machines or 1, packing.machines)
        return of(Mix(machines, (round_up(packing.pools[0].placement.replicas / machines),)))
    mixes = [of(mix) for mix in packing.mixes]
    return PeakBudgets(max(mixes, key=lambda mix: mix.gpus).shares, host, stack, packing.machines, mixes)
