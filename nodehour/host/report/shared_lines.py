"""The lines and sentences of machines that several serving workloads share."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from nodehour.host.budgets import Budgets, Share
from nodehour.host.report import rules
from nodehour.host.report.lines import Section, budget_operands
from nodehour.host.shared_budgets import SharedBudgets
from nodehour.result.rules import Operand, as_written
from nodehour.text.units import count

_MIXES_NAMED = 3


def add_shared_budgets(section: Section, budgets: SharedBudgets) -> None:
    pool = section.hosted.pool
    if not pool.inputs.machines:
        section.add(rules.MACHINES_SHARED, pool.machines, mixes=_sum((mix.machines,) for mix in budgets.mixes))
    for rule, figure in (
        (rules.REPLICAS_SHARED, "replicas"),
        (rules.GPUS_SHARED, "gpus"),
        (rules.USERS_SHARED, "users"),
        *([(rules.QUEUED_KV_SHARED, "queued_kv_gb")] if budgets.host.queued_kv else []),
        (rules.RAM_UNIFIED if pool.chip.unified_memory else rules.RAM_SHARED, "ram_gb"),
        (rules.CORES, "cores"),
        (rules.TOKENISING_SHARED, "tokenising_tokens_per_s"),
        (rules.TOKENISING_CORES, "tokenising_cores"),
        (rules.STORAGE_SHARED, "storage_gb"),
        (rules.NETWORK_IN_SHARED, "network_in_gbps"),
        (rules.NETWORK_OUT_SHARED, "network_out_gbps"),
        (rules.NETWORK, "network_gbps"),
        (rules.STARTUP_OVERLAPPED, "startup_overlapped_s"),
        (rules.STARTUP_SERIAL, "startup_serial_s"),
    ):
        mix = budgets.busiest(attrgetter(figure))
        section.add(rule, getattr(mix, figure), **budget_operands(mix), **_sums(mix))


def _sums(mix: Budgets) -> dict[str, Operand]:
    """Each with one term for every workload on the machine."""

    def over_shares(factors: Callable[[Share], tuple[float, ...]]) -> str:
        return _sum(map(factors, mix.shares))

    return {
        "replica_sum": over_shares(lambda share: (share.replicas,)),
        "gpu_sum": over_shares(lambda share: (share.replicas, share.demand.placement.gpus_per_replica)),
        "user_sum": over_shares(lambda share: (share.users,)),
        "queue_sum": _sum(mix.queues),
        "model_sum": over_shares(lambda share: (share.model_ram_gb,)),
        "weight_sum": over_shares(lambda share: (share.demand.weights_gb,)),
        "prompt_sum": over_shares(lambda share: (share.users, share.demand.prompt_tokens)),
        "speed_sum": over_shares(lambda share: (share.users, share.demand.user_tokens_per_s)),
    }


def _sum(terms: Iterable[tuple[float, ...]]) -> str:
    written = (" × ".join(as_written(each, 11 if isinstance(each, int) else 6) for each in term) for term in terms)
    return " + ".join(written)


def packing(budgets: SharedBudgets, machines_apart: int) -> str:
    demand = budgets.demand
    sentences = [f"{demand.title} fit {count(demand.machines, 'machine')} together, and take {machines_apart:,} apart."]
    for mix in budgets.mixes[:_MIXES_NAMED]:
        held = " and ".join(f"{count(share.replicas, 'replica')} of {share.demand.title}" for share in mix.shares)
        runs = "It runs" if demand.machines == 1 else "One runs" if mix.machines == 1 else f"{mix.machines:,} each run"
        sentences.append(f"{runs} {held} on {count(mix.gpus, 'GPU')}.")
    if rest := sum(mix.machines for mix in budgets.mixes[_MIXES_NAMED:]):
        sentences.append(f"The rest run on {count(rest, 'more machine')}.")
    return " ".join(sentences)
