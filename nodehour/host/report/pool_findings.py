"""What the pools themselves mean for the state of their machines."""

from collections.abc import Mapping

from nodehour.host.group import MachineGroup
from nodehour.host.report.lines import Section
from nodehour.host.report.remedies import other_servers, sized_afresh, stating
from nodehour.host.server_choice import on_server
from nodehour.host.site import Site
from nodehour.result.summary import Fix
from nodehour.text.units import count
from nodehour.workload import SizedWorkload, WorkloadId


def has_no_size(workload: WorkloadId) -> str:
    return f"{workload.title} has no size yet, so it has no machines."


def check_pools(section: Section, site: Site, workloads: Mapping[WorkloadId, SizedWorkload]) -> None:
    group = section.group
    for pool in group.pools:
        if pool.exchanges_caches and pool.name:  # a prefill pool; its decode pool speaks for the workload
            continue
        kind, stated = pool.workload.kind, site.stated[pool.workload]
        whose = f" for {pool.title}" * (len({each.workload for each in group.pools}) > 1)
        if workloads[pool.workload].shortfalls:
            text = f"These machines are for a {kind} plan{whose} that does not yet work."
            advice = f"Mend that first, under {kind.capitalize()}."
            section.find(f"{kind}_short", "conditional", text, advice, *_larger_machines(group))
        if pool.requests and not pool.requests.users_per_replica:
            text = f"No users are stated{whose}, so the budgets count none."
            section.find("no_users", "conditional", text, "State users at once.")
            asked = f"{pool.title}: " * site.serves_several + "How many users are served at once?"
            section.sheet.ask(f"{stated.workload.path}.users", asked)
        if pool is not group.main_pool and group.host.machines_of(pool.workload.name):
            text = f"The shared machines follow {group.main_pool.title}'s inputs, not those for {pool.title}."
            section.find("unused_inputs", "feasible", text)
    if why := _why_not_shared(group, site):
        section.find("not_shared", "feasible", f"It has machines of its own, because {why}.")
    if group.spare_gpus:
        _say_what_the_spares_are(section)
    link_is_guessed = group.serves and group.chip.checked == "user" and not group.chip.link_gb_s
    if link_is_guessed and group.takes_cards and min(group.request.widest_replica, group.budgets.gpus) > 1:
        text = f"The speeds assume a fast link between {group.chip.name} GPUs, and the bill orders none."
        section.find("link_assumed", "conditional", text, "Confirm the link, or give its speed with your chip.")


def _why_not_shared(group: MachineGroup, site: Site) -> str | None:
    on_its_chip = [pool for pool in site.pools if pool.chip.id == group.chip.id and pool.period.is_ongoing]
    if not (site.share_machines and group.main_pool.period.is_ongoing and len(on_its_chip) > 1 == len(group.pools)):
        return None
    if group.sharing_takes_more:
        return "sharing would take more machines"
    if group.main_pool.owned_gpus:
        return "its GPUs are already owned"
    if group.spans_machines:
        return "its replicas span machines"
    return "no other workload on its chip can join it in machines of this size"


def _say_what_the_spares_are(section: Section) -> None:
    gpus = count(section.group.spare_gpus, "GPU")
    if section.group.packing.standby_gpus:
        text = f"One machine with {gpus} stands by. A lost machine's replicas are down until they have started on it."
        apart = Fix("Unless that pause is acceptable, give each workload its own machines.", {"share_machines": None})
        section.find("spare_stands_by", "conditional", text, "Confirm that the pause is acceptable.", apart)
    else:
        text = f"Spare replicas run on {gpus} beyond the workloads' own, so that any one machine can be lost."
        section.find("site_spares", "feasible", text)


def _larger_machines(group: MachineGroup) -> list[Fix]:
    """Returns ways back to the chip's usual node, where the stated machines made the plan use smaller ones."""
    usual = group.chip.gpus_per_machine
    if group.request.stated.hosting.machine_size(usual) >= usual:
        return []
    fixes = other_servers(group, lambda other: (other.most_gpus or 0) >= usual)
    if group.inputs.gpus_per_machine and usual <= (group.most_gpus or 0):
        fixes.insert(0, stating(group, f"Put {usual:,} GPUs in a machine.", gpus_per_machine=usual))
    return [*fixes, *sized_afresh(group)]


def check_job(section: Section) -> None:
    """Sets what a job's layout assumes of racks and spare nodes against the bill."""
    group, job = section.group, section.group.main_pool.job
    if job is None:
        return
    here, assumed = group.servers_per_rack, job.servers_per_rack
    if here and assumed and here != assumed and group.needs_fabric and group.server.machines_per_system == 1:
        text = f"The cluster layout assumes {count(assumed, 'server')} per rack; this site takes {here}."
        advice = "The racks counted here are the ones to order."
        field = f"{group.request.stated.workload.path}.site.servers_per_rack"
        section.find(
            "racks_differ",
            "feasible",
            text,
            advice,
            Fix(f"{advice} Lay the run out on {here} per rack.", {field: here}),
        )
    if not group.inputs.machines and group.machines + job.spare_nodes > group.machines_fitted:
        _advise_spares(section, job.spare_nodes)


def _advise_spares(section: Section, spares: int) -> None:
    """Says what spares take. A rack's idle trays are spares already, and a cabled node can enlarge the fabric."""
    group = section.group
    wanted = group.machines + spares
    larger = on_server(group.request.with_machines(wanted), group.server)
    now, then = (each.network.fabric.switches if each.network.fabric else 0 for each in (group, larger))
    fix = f"State {wanted:,} machines to include spares."
    if group.server.machines_per_system > 1:
        fix += f" That takes {count(larger.systems - group.systems, 'more whole system')}."
    if then > now:
        fix += f" Cabling them takes the fabric from {now:,} to {then:,} switches; or add a row for uncabled spares."
    missing = wanted - group.machines_fitted
    some = f"{missing:,} of " if missing < spares else ""
    text = f"The bill leaves out {some}the {count(spares, 'spare node')} that the cluster check suggests."
    advice = "State the machines to include spares, or add a row for them."
    section.find("no_spare_nodes", "feasible", text, advice, stating(group, fix, machines=wanted))
