"""What bears on the state of one group of machines."""

from collections.abc import Callable
from functools import partial

from nodehour.host.fitting import SOLD_GB, Fitted
from nodehour.host.group import LIMIT_OF, UNLISTED, FittedResource, MachineGroup
from nodehour.host.report.lines import Section
from nodehour.host.report.remedies import more_machines, other_servers, sized_afresh, stating
from nodehour.host.server_choice import server_options
from nodehour.result.summary import Fix, State
from nodehour.text.rounding import round_down, round_up, within
from nodehour.text.units import count, figure, listed, memory_as_sold, show

# The words, the input and the unit of each resource.
_RESOURCES: dict[FittedResource, tuple[str, str, str]] = {
    "ram": ("RAM", "ram_gb", "GB"),
    "cores": ("cores", "cores", "cores"),
    "storage": ("local storage", "storage_gb", "GB"),
}
_USUAL_PORTS_GBPS = (1, 10, 25, 50, 100, 200, 400, 800)


def named(group: MachineGroup) -> str:
    """Returns the server's name, for the middle of a sentence."""
    return f"the {group.chip.name} machine" if group.server.id == UNLISTED else group.server.name


def check_server(section: Section) -> None:
    group, lacks = section.group, section.lacks
    server, chip, needed = group.server, group.chip, group.packing.machines
    if "chip" in lacks:
        advice = f"Choose or describe a server that takes {chip.name}."
        takes = [each.name for name in server.gpus_by_chip if (each := group.request.catalog.find_chip(name))]
        advice += f" Or change the chip to {' or '.join(takes[:3])}." if takes else ""
        fixes = [*other_servers(group), stating(group, "Leave the server to be suggested.", server=None)]
        text = f"{server.name} is not offered with {chip.name}."
        section.find("chip_not_offered", "insufficient", text, advice, *fixes, *sized_afresh(group))
    if server.id == UNLISTED:
        why = "can be built as stated" if server_options(group.request) else f"takes {chip.name}"
        section.find("no_server", "feasible", f"No server in the catalogue {why}, so the bill gives a specification.")
    if "gpu_slots" in lacks:
        most = group.most_gpus or server.max_gpus
        text = f"{server.name} holds {count(most, 'GPU')}, not {group.inputs.gpus_per_machine:,}."
        fewer = stating(group, f"State at most {count(most, 'GPU')} per machine.", gpus_per_machine=most)
        fixes = [fewer] if group.most_gpus else other_servers(group)  # a server for another chip must go anyway
        advice = "State fewer GPUs per machine."
        section.find("gpus_over_limit", "insufficient", text, advice, *fixes, *sized_afresh(group))
    if "machines" in lacks:
        why = (
            "surviving the loss of one takes"
            if group.is_spread or group.spare_gpus
            else f"{count(group.gpus_in_use, 'GPU')} take"
        )
        text = f"Short by {count(needed - group.machines, 'machine')}: {why} {needed:,}."
        fix = stating(group, f"State {needed:,} machines.", machines=needed)
        fixes = [fix] if group.most_gpus else other_servers(group)
        advice = "State more machines, or leave the number empty."
        section.find("machines_short", "insufficient", text, advice, *fixes, *sized_afresh(group))
    if group.most_gpus and not group.inputs.machines and 2 * group.gpus_in_use <= group.gpus_fitted:
        text = f"Only {group.gpus_in_use:,} of the {group.gpus_fitted:,} GPUs that are ordered would be in use."
        section.find(
            "idle_gpus", "feasible", text, "A chip that comes as cards can be ordered singly." * (not group.takes_cards)
        )
    if server.withdrawn:
        section.find_of_server("withdrawn", "feasible", f"{server.name} is reported to be no longer sold.")
    if server.liquid_cooled:
        section.find_of_server(
            "liquid_cooling", "conditional", f"{server.name} is liquid-cooled.", "Confirm that the site can take it."
        )


def check_resources(section: Section) -> None:
    group, unknown = section.group, {}
    for code, (needed, fitted) in group.resources.items():
        name, field, unit = _RESOURCES[code]
        if short := section.lacks.get(code):
            have = short.capacity
            has = _ram_fitted(group, have) if code == "ram" else show(have, unit)
            text = f"Short of {name} by {show(short.gap, unit)}: each machine has {has}."
            if name == unit:
                text = f"Short by {count(short.gap, 'core')}: each machine has {have:,} and needs {needed:,}."
            advice = f"Fit more {name}, or put less load on each machine."
            fixes = _to_have(section.group, code, partial(_need_of, code))
            section.find(f"{code}_short", "insufficient", text, advice, *fixes)
        elif not fitted.is_known:
            unknown[code] = round_up(_as_sold(code, fitted.amount) if fitted.amount else needed)
            section.ask(field, f"What does each machine have for {name}?")
        if fitted.stated:
            _check_stated(section, code, fitted)
    if unknown:
        _ask_for_limits(section, unknown)
    _check_loading(section, group)
    _check_balance(section, group)


def _ask_for_limits(section: Section, wanted: dict[FittedResource, int]) -> None:
    """Records one finding for all the resources whose limit is not known, under the code of the first."""
    names, fields, units = zip(*(_RESOURCES[code] for code in wanted), strict=True)
    text = f"The catalogue does not know the limit for {listed(names)} in {named(section.group)}."
    amounts = [
        (memory_as_sold(amount * SOLD_GB) if code == "ram" else show(amount, unit)) + f" of {name}" * (name != unit)
        for (code, amount), name, unit in zip(wanted.items(), names, units, strict=True)
    ]
    said = f"Confirm that it takes {listed(amounts)}, and state that."
    fix = stating(section.group, said, **dict(zip(fields, wanted.values(), strict=True)))
    section.find(f"{next(iter(wanted))}_unknown", "conditional", text, "Confirm what it takes, and state it.", fix)


def _ram_fitted(group: MachineGroup, gb: float) -> str:
    return memory_as_sold(gb) if group.ram.is_as_sold else show(gb, "GB")


def _check_loading(section: Section, group: MachineGroup) -> None:
    needed, have = group.budgets.ram_while_loading_gb, group.ram.amount
    if have and "ram" not in section.lacks and not within(needed, have):
        text = (
            f"If each GPU's process loads its own copy of the weights, as eager software often does, starting takes "
            f"{show(needed, 'GB')} of RAM, and each machine has {_ram_fitted(group, have)}."
        )
        advice = "Load the weights on one process only, or fit more RAM."
        fixes = _to_have(group, "ram", lambda each: each.budgets.ram_while_loading_gb)
        section.find("ram_short_while_loading", "conditional", text, advice, *fixes)


def _need_of(code: FittedResource, group: MachineGroup) -> float:
    return group.resources[code][0]


def _to_have(group: MachineGroup, code: FittedResource, need_of: Callable[[MachineGroup], float]) -> list[Fix]:
    """Returns ways to have enough of a resource: more of it, another server, less load, or a server to order."""
    name, field, unit = _RESOURCES[code]
    enough, limit = round_up(need_of(group)), group.resources[code][1].limit
    amount = show(enough, unit) + f" of {name}" * (name != unit)

    def has_enough(other: MachineGroup) -> bool:
        return within(need_of(other), other.resources[code][1].amount or 0)

    if limit is None or within(enough, limit):
        return [stating(group, f"Fit at least {amount}.", **{field: enough}), *sized_afresh(group)]
    fixes = [*other_servers(group, has_enough), *more_machines(group, has_enough)]
    if code == "ram" and group.budgets.queued_kv_gb:
        fixes.append(Fix("Do not keep queued KV in RAM.", {"host.queued_kv": None}))
    to_order = stating(group, f"Ask for a machine with {amount}.", server=None, **{field: enough})
    return [*fixes, *sized_afresh(group), to_order]


def _as_sold(code: FittedResource, amount: float) -> float:
    return amount / SOLD_GB if code == "ram" else amount


def _check_stated(section: Section, code: FittedResource, fitted: Fitted) -> None:
    (name, field, unit), group = _RESOURCES[code], section.group
    server, stated = group.server, show(fitted.amount or 0, unit)
    built = fitted.size * {"ram": 1, "cores": fitted.count, "storage": 1_000}[code]
    if LIMIT_OF[code] in section.lacks:
        limit = (fitted.limit or 0) if group.chip.unified_memory else _as_sold(code, fitted.limit or 0)
        most = show(limit, unit)
        given = stated if name == unit else f"{stated} of {name}"
        text = f"Each machine is given {given}, but {named(group)} takes at most {most}."
        less = stating(group, f"State {show(round_down(limit), unit)}.", **{field: round_down(limit)})
        fixes = [*other_servers(group), less, *sized_afresh(group)]
        section.find(f"{code}_over_limit", "insufficient", text, "State less, or choose another server.", *fixes)
    elif server.build == "fixed" and built and round(built) != round(fitted.amount or 0):
        text = f"{server.name} is a fixed build with {show(built, unit)}; the budget is checked against your {stated}."
        section.find(f"{code}_fixed", "feasible", text)


def _check_balance(section: Section, group: MachineGroup) -> None:
    budgets, sockets = group.budgets, group.server.sockets
    if group.ram.amount and not group.chip.unified_memory and not within(budgets.balanced_ram_gb, group.ram.amount):
        text = f"RAM is under 1.5 × the VRAM in use, which would be {show(budgets.balanced_ram_gb, 'GB')}."
        section.find("ram_balance", "feasible", text)
    alike = len(group.pools) == 1  # replicas of unlike sizes need not be even in number
    if sockets and (budgets.gpus % sockets or (alike and budgets.replicas > 1 and budgets.replicas % sockets)):
        uneven = count(budgets.gpus, "GPU") if budgets.gpus % sockets else count(budgets.replicas, "replica")
        text = f"{uneven} cannot be split evenly over {sockets} sockets."
        advice = "At installation, check which socket each GPU is attached to, and pin its worker there."
        section.find("socket_affinity", "feasible", text, advice)


def check_speeds(section: Section) -> None:
    group = section.group
    budgets, host, cores = group.budgets, group.budgets.host, group.cpus.amount
    if short := section.lacks.get("port"):
        text = f"Short of network by {show(short.gap, 'Gb/s')} on the API port."
        needed_gbps = round_up(budgets.network_gbps)
        port = next((each for each in _USUAL_PORTS_GBPS if each >= needed_gbps), needed_gbps)
        covers = f", which covers the {needed_gbps:,} Gb/s needed" * (port > needed_gbps)
        fix = Fix(f"Fit a port of {port:,} Gb/s{covers}.", {"host.port_gbps": port})
        section.find("network_short", "insufficient", text, "Fit a faster port, or put less load on each machine.", fix)
    if cores and budgets.cores_with_tokenising > max(cores, budgets.cores):
        measured = "tokenising" in section.lacks
        text = (
            f"Tokenising {show(budgets.tokenising_tokens_per_s, 'tokens/s')} keeps "
            f"{figure(budgets.tokenising_cores, 3)} cores busy, more than the budget leaves."
        )
        advice = "Fit more cores" + ("." if measured else ", or measure the tokeniser.")
        fixes = _to_have(section.group, "cores", lambda each: each.budgets.cores_with_tokenising)
        section.find("tokenising_short", "insufficient" if measured else "conditional", text, advice, *fixes)
    if short := section.lacks.get("logical_cpus"):
        needed, there = figure(short.need), figure(short.capacity)
        text = f"The software needs {needed} logical CPUs; there are {there}."
        fixes = _to_have(section.group, "cores", partial(_need_of, "cores"))
        section.find("logical_cpus_short", "insufficient", text, "Fit more cores.", *fixes)
    limit = host.startup_limit_s
    if limit and group.serves and not within(budgets.startup_serial_s, limit):
        allowed = round_up(budgets.startup_serial_s)
        section.find(
            "startup_slow",
            "insufficient" if "startup" in section.lacks else "conditional",
            f"Start-up takes {budgets.startup_overlapped_s:,.1f} to {budgets.startup_serial_s:,.1f} s, "
            f"and {show(limit, 's')} is allowed.",
            "Allow longer, or speed up the drives or the initialisation.",
            Fix(f"Allow {allowed:,} s.", {"host.startup_limit_s": allowed}),
        )


def check_racking(section: Section) -> None:
    group, host = section.group, section.group.host
    server, servers = group.server, group.servers
    if servers is None:
        text = f"No power is known for {named(group)} or its GPUs, so racks are not counted."
        section.find_of_server("power_unknown", "conditional", text, "Describe the server, with its power.")
        return
    if servers.estimated:
        text = f"No published power is known for {named(group)}; {show(servers.kw, 'kW')} is an estimate from its GPUs."
        limited = host.stated("rack_kw")
        section.find_of_server(
            "power_estimated", "conditional" if limited else "feasible", text, "Confirm it with the vendor." * limited
        )
    if not within(servers.kw, host.rack_kw):
        excess = show(servers.kw - host.rack_kw, "kW")
        text = f"One {server.name} draws {show(servers.kw, 'kW')}, {excess} more than a rack is given."
        fix = Fix(f"Provide {round_up(servers.kw):,} kW per rack.", {"host.rack_kw": round_up(servers.kw)})
        state: State = "insufficient" if "rack_power" in section.lacks else "conditional"
        section.find_of_server("rack_power_short", state, text, "Provide more power per rack.", fix)
    if "rack_height" in section.lacks:
        text = f"{server.name} is {servers.rack_units}U, and a rack has {host.rack_units}U."
        fix = Fix(f"Provide racks of {servers.rack_units}U.", {"host.rack_units": servers.rack_units})
        section.find_of_server("rack_too_low", "insufficient", text, "Provide taller racks.", fix)
    if not server.rack_units and server.machines_per_system == 1:
        text = f"The height of {named(group)} is not known; it is given {servers.rack_units}U."
        section.find_of_server("height_unknown", "feasible", text)
