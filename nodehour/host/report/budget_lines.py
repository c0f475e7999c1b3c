"""The lines of the machines' budgets, and the sentence on what they run."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.host.budgets import Budgets, PoolShare
from nodehour.host.group import MachineGroup
from nodehour.host.report import rules
from nodehour.host.report.lines import Section
from nodehour.result.rules import Operand, as_written
from nodehour.text.units import count

_MIXES_NAMED = 3


def add_budgets(section: Section) -> None:
    group, serves = section.group, section.group.serves
    is_shared, is_unified = len(group.pools) > 1, group.chip.unified_memory
    packed = rules.MACHINES_SPANNED if group.spans_machines else rules.MACHINES
    operands = {
        id(mix): _operands(mix) | (_sums(mix) if is_shared else _of_one_pool(mix)) for mix in group.budgets.mixes
    }
    if is_shared and not group.inputs.machines:
        counts = [mix.machines for mix in group.packing.mixes] + [1] * bool(group.packing.standby_gpus)
        section.add(rules.MACHINES_SHARED, group.machines, mixes=_sum((each,) for each in counts))
    elif not group.inputs.machines:
        section.add(rules.MACHINES_SPREAD if group.is_spread else packed, group.machines, **operands[id(group.budgets)])
    for rule, figure, applies in (
        (rules.REPLICAS, "replicas", serves),
        (rules.GPUS, "gpus", True),
        (rules.USERS, "users", serves),
        (rules.QUEUED_KV, "queued_kv_gb", serves and group.host.queued_kv),
        (rules.RAM_UNIFIED if is_unified else rules.RAM, "ram_gb", True),
        (rules.CORES, "cores", True),
        (rules.TOKENISING, "tokenising_tokens_per_s", serves),
        (rules.TOKENISING_CORES, "tokenising_cores", serves),
        (rules.STORAGE, "storage_gb", True),
        (rules.NETWORK_IN, "network_in_gbps", serves),
        (rules.NETWORK_OUT, "network_out_gbps", serves),
        (rules.NETWORK, "network_gbps", serves),
        (rules.STARTUP_OVERLAPPED, "startup_overlapped_s", True),
        (rules.STARTUP_SERIAL, "startup_serial_s", True),
    ):
        if applies:
            mix = group.budgets.busiest(attrgetter(figure))
            section.add(rules.SHARED.get(rule, rule) if is_shared else rule, getattr(mix, figure), **operands[id(mix)])


def _operands(budgets: Budgets) -> dict[str, Operand]:
    host = budgets.host
    return {
        "replicas": budgets.replicas,
        "gpus": budgets.gpus,
        "users": budgets.users,
        "weights": budgets.weights_gb,
        "offload": budgets.offload_gb,
        "gpu_load": budgets.gpu_load_gb,
        "queued": budgets.queued_kv_gb,
        "software_ram": budgets.stack.ram_gb,
        "software_disk": budgets.stack.storage_gb,
        "logical_cpus": budgets.stack.logical_cpus,
        "smt": host.smt,
        "tokenising": budgets.tokenising_tokens_per_s,
        "rate": budgets.tokens_per_s_per_core,
        "width": host.bytes_per_token,
        "payload": host.payload_bytes,
        "window": host.arrival_window_s,
        "inbound": budgets.network_in_gbps,
        "outbound": budgets.network_out_gbps,
        "read": host.read_gb_per_s,
        "transfer": host.transfer_gb_per_s,
        "init": host.init_s,
    }


def _of_one_pool(budgets: Budgets) -> dict[str, Operand]:
    (share,) = budgets.shares
    placement, requests = share.pool.placement, share.requests
    return {
        "all_replicas": placement.replicas,
        "each": placement.gpus_per_replica,
        "per_machine": placement.gpus_per_machine,
        "most": share.pool.most_replicas_per_machine or 0,
        "machines": budgets.machines,
        "all_users": requests.users,
        "users_each": requests.users_per_replica,
        "requests": budgets.queues[0][0],
        "kv": requests.kv_gb_per_request,
        "prompt": requests.prompt_tokens,
        "speed": requests.user_tokens_per_s,
    }


def _sums(mix: Budgets) -> dict[str, Operand]:
    """Returns sums that have one term for every pool on the machine."""

    def over_shares(factors: Callable[[PoolShare], tuple[float, ...]]) -> str:
        return _sum(map(factors, mix.shares))

    return {
        "replica_sum": over_shares(lambda share: (share.replicas,)),
        "gpu_sum": over_shares(lambda share: (share.replicas, min(share.gpus, share.pool.placement.gpus_per_replica))),
        "user_sum": over_shares(lambda share: (share.users,)),
        "queue_sum": _sum(mix.queues),
        "model_sum": over_shares(lambda share: (share.model_ram_gb,)),
        "weight_sum": over_shares(lambda share: (share.pool.weights_gb,)),
        "prompt_sum": over_shares(lambda share: (share.users, share.requests.prompt_tokens)),
        "speed_sum": over_shares(lambda share: (share.users, share.requests.user_tokens_per_s)),
    }


def _sum(terms: Iterable[tuple[float, ...]]) -> str:
    written = (" × ".join(as_written(each, 11 if isinstance(each, int) else 6) for each in term) for term in terms)
    return " + ".join(written)


def what_it_runs(group: MachineGroup) -> str:
    budgets, model, gpu = group.budgets, name_in_a_sentence(group.main_pool.model_name), f"{group.chip.name} GPU"
    if len(group.pools) > 1:
        return _what_they_share(group)
    if not group.serves:
        return f"{group.title} {model} takes {count(group.gpus_in_use, gpu)}, {budgets.gpus} in a machine."
    if group.main_pool.exchanges_caches and group.main_pool.name:
        return f"Its prompts are read on {count(group.gpus_in_use, gpu)}."
    runs = "part of a replica" if group.spans_machines else count(budgets.replicas, "replica")
    return (
        f"{'The busiest' if group.machines > 1 else 'The'} machine runs {runs} of {model} on "
        f"{count(budgets.gpus, gpu)} for {count(budgets.users, 'user')}."
    )


def _what_they_share(group: MachineGroup) -> str:
    budgets, machines = group.budgets, group.packing.machines
    sentences = [f"{group.title} fit {count(machines, 'machine')} together, and take {group.machines_apart:,} apart."]
    if group.main_pool.exchanges_caches:
        decode, prefill = (each.placement.gpus for each in group.pools)
        pools = f"{prefill:,} {group.chip.name} GPUs for prefill and {decode:,} for decode"
        return f"{group.main_pool.model_name} takes {count(machines, 'machine')}, with {pools}."
    for mix in budgets.mixes[:_MIXES_NAMED]:
        held = " and ".join(f"{count(share.replicas, 'replica')} of {share.pool.title}" for share in mix.shares)
        runs = "It runs" if machines == 1 else "One runs" if mix.machines == 1 else f"{mix.machines:,} each run"
        sentences.append(f"{runs} {held} on {count(mix.gpus, 'GPU')}.")
    if rest := sum(mix.machines for mix in budgets.mixes[_MIXES_NAMED:]):
        sentences.append(f"The rest run on {count(rest, 'more machine')}.")
    return " ".join(sentences)
