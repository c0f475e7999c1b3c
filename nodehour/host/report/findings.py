"""What bears on the state of one workload's machines."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from nodehour.host.fitting import SOLD_GB, Fitted
from nodehour.host.hosted import Hosted
from nodehour.host.network import network_for
from nodehour.host.pool import UNLISTED, Pool
from nodehour.host.racks import room_for
from nodehour.host.report.lines import Section
from nodehour.host.report.remedies import more_machines, other_servers, sized_afresh, stating
from nodehour.host.site import Site
from nodehour.result.summary import Fix, Sheet, State
from nodehour.text.rounding import round_down, round_up, within
from nodehour.text.units import count, figure, show

# The words, the input and the unit of each resource.
_RESOURCES = {
    "ram": ("RAM", "ram_gb", "GB"),
    "cores": ("cores", "cores", "cores"),
    "storage": ("local storage", "storage_gb", "GB"),
}
_USUAL_PORTS_GBPS = (1, 10, 25, 50, 100, 200, 400, 800)


def check_workload(section: Section, upstream: Mapping[str, Sheet]) -> None:
    hosted, pool = section.hosted, section.hosted.pool
    workload, members = pool.demand.workload, pool.demand.members
    for member in members:
        whose = f" for {member.title}" * (len(members) > 1)
        if upstream[member.key].state == "insufficient" or upstream[member.key].gpus is None:
            text = f"These machines are for a {workload} plan{whose} that does not yet work."
            section.find(f"{workload}_short", "conditional", text, f"Mend that first, under {workload.capitalize()}.")
        if workload == "serving" and not member.users_per_replica:
            text = f"No users are stated{whose}, so the budgets count none."
            section.find("no_users", "conditional", text, "State users at once.")
            asked = f"{member.title}: " * (member.path != "serving") + "How many users are served at once?"
            section.sheet.ask(f"{member.path}.users", asked)
    if hosted.unshared:
        section.find("not_shared", "feasible", f"It has machines of its own, because {hosted.unshared}.")
    for other in hosted.apart[1:]:
        if pool.budgets.host.machines_of(other.pool.demand.title):
            text = f"The shared machines follow {members[0].title}'s inputs, not those for {other.pool.demand.title}."
            section.find("unused_inputs", "feasible", text)
    planned = hosted.need.demand.placement.gpus_per_machine
    if workload == "training" and pool.placement.spans_machines and pool.placement.gpus_per_machine < planned:
        text = f"The run was planned on machines of {planned} GPUs, and these hold {pool.placement.gpus_per_machine}."
        advice = "Confirm its layout and speed, or use larger machines."
        section.find("smaller_machines", "conditional", text, advice, *_larger_machines(hosted, planned))
    link_is_guessed = workload == "serving" and pool.chip.checked == "user" and not pool.chip.link_gb_s
    widest = max(member.placement.gpus_per_replica for member in members)
    if link_is_guessed and pool.takes_cards and min(widest, pool.budgets.gpus) > 1:
        text = f"The speeds assume a fast link between {pool.chip.name} GPUs, and the bill orders none."
        section.find("link_assumed", "conditional", text, "Confirm the link, or give its speed in your chips.csv.")
    if replanned := hosted.replanned:
        before, most = hosted.need.demand.placement, count(pool.placement.gpus_per_machine, "GPU")
        if replanned.plan and not replanned.plan.works:
            text = f"The serving plan, {before}, cannot be laid out on machines of {most}."
            larger = _larger_machines(hosted, planned)
            section.find("replica_too_large", "insufficient", text, "Use larger machines.", *larger)
        elif pool.placement.spans_machines or str(pool.placement) != str(before):
            text = f"With {most} in a machine, {before} is planned afresh as {pool.placement}."
            said = f"State {most} a machine under Serving, to see that plan's memory and speed."
            fix = Fix(said, {f"{pool.demand.path}.gpus_per_machine": pool.placement.gpus_per_machine})
            section.find("replanned", "conditional", text, "State the GPUs a machine under Serving too.", fix)


def _larger_machines(hosted: Hosted, gpus: int) -> list[Fix]:
    fixes = other_servers(hosted, lambda pool: pool.placement.gpus_per_machine >= gpus)
    if hosted.pool.inputs.gpus_per_machine and gpus <= (hosted.pool.most_gpus or 0):
        fixes.insert(0, stating(hosted, f"Put {gpus:,} GPUs in a machine.", gpus_per_machine=gpus))
    return [*fixes, *sized_afresh(hosted)]


def compare_with_cluster(section: Section, training: Sheet, site: Site) -> None:
    """The cluster check knows no server or site, so its racks and spare nodes are not the bill's."""
    pool, lines = section.hosted.pool, training.lines
    servers, assumed = site.servers_of(pool), lines.get("cluster.servers_per_rack")
    if servers and assumed and pool.needs_fabric and pool.server.machines_per_system == 1:
        here = max(1, room_for(servers, site.host.rack_kw, site.host.rack_units))
        if here != assumed.value:
            text = f"The cluster layout assumes {count(float(assumed.value), 'server')} a rack; this site takes {here}."
            advice = "The racks counted here are the ones to order."
            fix = Fix(f"{advice} Lay the run out on {here} a rack.", {"training.site.servers_per_rack": here})
            section.find("racks_differ", "feasible", text, advice, fix)
    if (spare := lines.get("cluster.spare_nodes")) and not pool.inputs.machines:
        _advise_spares(section, int(spare.value))


def _advise_spares(section: Section, spares: int) -> None:
    """Idle trays of a rack are spares already, and one more cabled node can take a much larger fabric."""
    hosted, pool = section.hosted, section.hosted.pool
    wanted = pool.machines + spares
    if wanted <= pool.machines_fitted:
        return
    larger = replace(hosted.need, inputs=pool.inputs.model_copy(update={"machines": wanted})).on(pool.server)
    now, then = (each.fabric.switches if each.fabric else 0 for each in (hosted.network, network_for(larger)))
    fix = f"State {wanted:,} machines to include spares."
    if pool.server.machines_per_system > 1:
        fix += f" That takes {count(larger.systems - pool.systems, 'more whole system')}."
    if then > now:
        fix += f" Cabling them takes the fabric from {now:,} to {then:,} switches; or add a row for uncabled spares."
    missing = wanted - pool.machines_fitted
    some = f"{missing:,} of " if missing < spares else ""
    text = f"The bill leaves out {some}the {count(spares, 'spare node')} that the cluster check suggests."
    advice = "State the machines to include spares, or add a row for them."
    section.find("no_spare_nodes", "feasible", text, advice, stating(hosted, fix, machines=wanted))


def named(pool: Pool) -> str:
    """For the middle of a sentence."""
    return f"the {pool.chip.name} machine" if pool.server.id == UNLISTED else pool.server.name


def check_server(section: Section) -> None:
    hosted, pool = section.hosted, section.hosted.pool
    server, chip, needed = pool.server, pool.chip, pool.demand.machines
    if pool.most_gpus is None:
        advice = f"Choose or describe a server that takes {chip.name}."
        takes = [each.name for name in server.gpus_by_chip if (each := hosted.need.catalog.find_chip(name))]
        advice += f" Or change the chip to {' or '.join(takes[:3])}." if takes else ""
        fixes = [*other_servers(hosted), stating(hosted, "Leave the server to be suggested.", server=None)]
        text = f"{server.name} is not offered with {chip.name}."
        section.find("chip_not_offered", "insufficient", text, advice, *fixes, *sized_afresh(hosted))
    if server.id == UNLISTED:
        why = "can be built as stated" if section.hosted.need.options else f"takes {chip.name}"
        section.find("no_server", "feasible", f"No server in the catalogue {why}, so the bill gives a specification.")
    if pool.too_many_gpus:
        most = pool.most_gpus or server.max_gpus
        text = f"{server.name} holds {count(most, 'GPU')}, not {pool.inputs.gpus_per_machine:,}."
        fewer = stating(hosted, f"State at most {count(most, 'GPU')} a machine.", gpus_per_machine=most)
        fixes = [fewer] if pool.most_gpus else other_servers(hosted)  # a server for another chip must go anyway
        advice = "State fewer GPUs a machine."
        section.find("gpus_over_limit", "insufficient", text, advice, *fixes, *sized_afresh(hosted))
    if pool.machines < needed:
        why = (
            "surviving the loss of one takes" if pool.demand.is_spread else f"{count(pool.placement.gpus, 'GPU')} take"
        )
        text = f"Short by {count(needed - pool.machines, 'machine')}: {why} {needed:,}."
        fix = stating(hosted, f"State {needed:,} machines.", machines=needed)
        fixes = [fix] if pool.most_gpus else other_servers(hosted)
        advice = "State more machines, or leave the number empty."
        section.find("machines_short", "insufficient", text, advice, *fixes, *sized_afresh(hosted))
    if pool.most_gpus and not pool.inputs.machines and 2 * pool.placement.gpus <= pool.gpus_fitted:
        text = f"Only {pool.placement.gpus:,} of the {pool.gpus_fitted:,} GPUs that are ordered would be in use."
        section.find(
            "idle_gpus", "feasible", text, "A chip that comes as cards can be ordered singly." * (not pool.takes_cards)
        )
    if server.withdrawn:
        section.find("withdrawn", "feasible", f"{server.name} is reported to be no longer sold.")
    if server.liquid_cooled:
        section.find(
            "liquid_cooling", "conditional", f"{server.name} is liquid-cooled.", "Confirm that the site can take it."
        )


def check_resources(section: Section) -> None:
    pool = section.hosted.pool
    for code, (needed, fitted) in pool.resources.items():
        name, field, unit = _RESOURCES[code]
        if fitted.is_short_of(needed):
            have = fitted.amount or 0
            text = f"Short of {name} by {show(needed - have, unit)}: each machine has {show(have, unit)}."
            if name == unit:
                text = f"Short by {count(needed - have, 'core')}: each machine has {have:,} and needs {needed:,}."
            advice = f"Fit more {name}, or put less load on each machine."
            fixes = _to_have(section.hosted, code, partial(_need_of, code))
            section.find(f"{code}_short", "insufficient", text, advice, *fixes)
        elif not fitted.is_known:
            text = f"The catalogue does not know the limit for {name} in {named(pool)}."
            wanted = round_up(_as_sold(code, fitted.amount) if fitted.amount else needed)
            said = f"Confirm that it takes {show(wanted, unit)}, and state it."
            fix = stating(section.hosted, said, **{field: wanted})
            section.find(f"{code}_unknown", "conditional", text, "Confirm what it takes, and state it.", fix)
            section.ask(field, f"What does each machine have for {name}?")
        if fitted.stated:
            _check_stated(section, code, fitted)
    _check_balance(section, pool)


def _need_of(code: str, pool: Pool) -> float:
    return pool.resources[code][0]


def _to_have(hosted: Hosted, code: str, need_of: Callable[[Pool], float]) -> list[Fix]:
    """Ways to give each machine enough of a resource: more of it, another server, less load, or a server to order."""
    (name, field, unit), pool = _RESOURCES[code], hosted.pool
    enough, limit = round_up(need_of(pool)), pool.resources[code][1].limit
    amount = show(enough, unit) + f" of {name}" * (name != unit)

    def has_enough(other: Pool) -> bool:
        return within(need_of(other), other.resources[code][1].amount or 0)

    if limit is None or within(enough, limit):
        return [stating(hosted, f"Fit at least {amount}.", **{field: enough}), *sized_afresh(hosted)]
    fixes = [*other_servers(hosted, has_enough), *more_machines(hosted, has_enough)]
    if code == "ram" and pool.budgets.queued_kv_gb:
        fixes.append(Fix("Do not keep queued KV in RAM.", {"host.queued_kv": None}))
    to_order = stating(hosted, f"Ask for a machine with {amount}.", server=None, **{field: enough})
    return [*fixes, *sized_afresh(hosted), to_order]


def _as_sold(code: str, amount: float) -> float:
    return amount / SOLD_GB if code == "ram" else amount


def _check_stated(section: Section, code: str, fitted: Fitted) -> None:
    (name, field, unit), hosted, pool = _RESOURCES[code], section.hosted, section.hosted.pool
    server, stated = pool.server, show(fitted.amount or 0, unit)
    built = fitted.size * {"ram": 1, "cores": fitted.count, "storage": 1_000}[code]
    if fitted.over_limit:
        limit = (fitted.limit or 0) if pool.chip.unified_memory else _as_sold(code, fitted.limit or 0)
        most = show(limit, unit)
        given = stated if name == unit else f"{stated} of {name}"
        text = f"Each machine is given {given}, but {named(pool)} takes at most {most}."
        less = stating(hosted, f"State {show(round_down(limit), unit)}.", **{field: round_down(limit)})
        fixes = [*other_servers(hosted), less, *sized_afresh(hosted)]
        section.find(f"{code}_over_limit", "insufficient", text, "State less, or choose another server.", *fixes)
    elif server.build == "fixed" and built and round(built) != round(fitted.amount or 0):
        text = f"{server.name} is a fixed build with {show(built, unit)}; the budget is checked against your {stated}."
        section.find(f"{code}_fixed", "feasible", text)


def _check_balance(section: Section, pool: Pool) -> None:
    budgets, sockets = pool.budgets, pool.server.sockets
    if pool.ram.amount and not pool.chip.unified_memory and not within(budgets.balanced_ram_gb, pool.ram.amount):
        text = f"RAM is under 1.5 × the VRAM in use, which would be {show(budgets.balanced_ram_gb, 'GB')}."
        section.find("ram_balance", "feasible", text)
    alike = len(pool.demand.members) == 1  # replicas of unlike sizes need not be even in number
    if sockets and (budgets.gpus % sockets or (alike and budgets.replicas > 1 and budgets.replicas % sockets)):
        uneven = count(budgets.gpus, "GPU") if budgets.gpus % sockets else count(budgets.replicas, "replica")
        text = f"{uneven} cannot be split evenly over {sockets} sockets."
        section.find("socket_affinity", "feasible", text, "Review CPU affinity; this does not identify NUMA nodes.")


def check_speeds(section: Section) -> None:
    pool = section.hosted.pool
    budgets, host, cores = pool.budgets, pool.budgets.host, pool.cpus.amount
    if not within(budgets.network_gbps, host.port_gbps):
        text = f"Short of network by {show(budgets.network_gbps - host.port_gbps, 'Gb/s')} on the API port."
        needed_gbps = round_up(budgets.network_gbps)
        port = next((each for each in _USUAL_PORTS_GBPS if each >= needed_gbps), needed_gbps)
        covers = f", which covers the {needed_gbps:,} Gb/s needed" * (port > needed_gbps)
        fix = Fix(f"Fit a port of {port:,} Gb/s{covers}.", {"host.port_gbps": port})
        section.find("network_short", "insufficient", text, "Fit a faster port, or put less load on each machine.", fix)
    if cores and budgets.cores_with_tokenising > max(cores, budgets.cores):
        measured = host.tokeniser_tokens_per_s is not None
        text = (
            f"Tokenising {show(budgets.tokenising_tokens_per_s, 'tokens/s')} keeps "
            f"{figure(budgets.tokenising_cores, 3)} cores busy, more than the budget leaves."
        )
        advice = "Fit more cores" + ("." if measured else ", or measure the tokeniser.")
        fixes = _to_have(section.hosted, "cores", lambda each: each.budgets.cores_with_tokenising)
        section.find("tokenising_short", "insufficient" if measured else "conditional", text, advice, *fixes)
    if cores and not within(budgets.stack.logical_cpus, cores * host.smt):
        needed, there = figure(budgets.stack.logical_cpus), figure(cores * host.smt)
        text = f"The software needs {needed} logical CPUs; there are {there}."
        fixes = _to_have(section.hosted, "cores", partial(_need_of, "cores"))
        section.find("logical_cpus_short", "insufficient", text, "Fit more cores.", *fixes)
    limit = host.startup_limit_s
    if limit and pool.demand.workload == "serving" and not within(budgets.startup_serial_s, limit):
        allowed = round_up(budgets.startup_serial_s)
        section.find(
            "startup_slow",
            "conditional" if within(budgets.startup_overlapped_s, limit) else "insufficient",
            f"Start-up takes {budgets.startup_overlapped_s:,.1f} to {budgets.startup_serial_s:,.1f} s, "
            f"and {show(limit, 's')} is allowed.",
            "Allow longer, or speed up the drives or the initialisation.",
            Fix(f"Allow {allowed:,} s.", {"host.startup_limit_s": allowed}),
        )


def check_racking(section: Section, site: Site) -> None:
    pool, host = section.hosted.pool, site.host
    server, servers = pool.server, site.servers_of(pool)
    if servers is None:
        text = f"No power is known for {named(pool)} or its GPUs, so racks are not counted."
        section.find("power_unknown", "conditional", text, "Describe the server, with its power.")
        return
    if servers.estimated:
        text = f"No published power is known for {named(pool)}; {show(servers.kw, 'kW')} is an estimate from its GPUs."
        limited = host.stated("rack_kw")
        section.find(
            "power_estimated", "conditional" if limited else "feasible", text, "Confirm it with the vendor." * limited
        )
    if not within(servers.kw, host.rack_kw):
        is_certain = host.stated("rack_kw") and not servers.estimated
        excess = show(servers.kw - host.rack_kw, "kW")
        text = f"One {server.name} draws {show(servers.kw, 'kW')}, {excess} more than a rack is given."
        fix = Fix(f"Provide {round_up(servers.kw):,} kW a rack.", {"host.rack_kw": round_up(servers.kw)})
        state: State = "insufficient" if is_certain else "conditional"
        section.find("rack_power_short", state, text, "Provide more power a rack.", fix)
    if servers.rack_units > host.rack_units:
        text = f"{server.name} is {servers.rack_units}U, and a rack has {host.rack_units}U."
        fix = Fix(f"Provide racks of {servers.rack_units}U.", {"host.rack_units": servers.rack_units})
        section.find("rack_too_low", "insufficient", text, "Provide taller racks.", fix)
    if not server.rack_units and server.machines_per_system == 1:
        text = f"The height of {named(pool)} is not known; it is given {servers.rack_units}U."
        section.find("height_unknown", "feasible", text)
