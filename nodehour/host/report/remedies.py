"""Changes of inputs that may mend the host's findings. None is offered until it has been sized."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from nodehour.catalog.equipment import Software
from nodehour.host.group import MachineGroup
from nodehour.host.server_choice import on_server, server_options
from nodehour.host.site import Site
from nodehour.result.summary import Fix
from nodehour.scenario.host import Machines
from nodehour.workload.machines import NO_ENTRY

_SERVERS_TRIED = 2
Suits = Callable[[MachineGroup], object]


def stating(group: MachineGroup, text: str, **values: Any) -> Fix:
    """Returns a change to these machines' own inputs, wherever in the scenario they stand."""
    path = group.request.stated.path
    if path != NO_ENTRY:
        return Fix(text, {f"{path}.{name}": value for name, value in values.items()})
    entries = [entry.model_dump(exclude_unset=True) for entry in group.host.workloads]
    return Fix(text, {path: [*entries, {"name": group.main_pool.workload.name, **values}]})


def other_servers(group: MachineGroup, suits: Suits = lambda group: True) -> list[Fix]:
    """Returns the best suited of the servers that meet the budgets and this further test."""
    others = [
        other.server
        for other in server_options(group.request)
        if other.server.id != group.server.id and not other.is_short and suits(other)
    ]
    return [stating(group, f"Choose {server.full_name}.", server=server.id) for server in others[:_SERVERS_TRIED]]


def more_machines(group: MachineGroup, suits: Suits) -> list[Fix]:
    """Returns the fewest of the same server that pass the test, if spreading the replicas can."""

    def will_do(machines: int) -> bool:
        return bool(suits(on_server(group.request.with_machines(machines), group.server)))

    counts = range(group.machines + 1, sum(each.placement.replicas for each in group.pools) + 1)
    if not counts or not will_do(counts[-1]):
        return []
    fewest = counts[bisect_left(counts, True, key=will_do)]
    return [stating(group, f"Spread the replicas over {fewest:,} machines.", machines=fewest)]


def sized_afresh(group: MachineGroup) -> list[Fix]:
    """Returns the last resort, which takes back all that was stated about these machines."""
    stated = [name for name in Machines.model_fields if group.inputs.stated(name)]
    return [stating(group, "Leave these machines to be sized.", **dict.fromkeys(stated))] if stated else []


def other_editions(site: Site, program: Software, suits: Callable[[Software], object]) -> list[Fix]:
    editions = site.catalog.software.values()
    return [
        Fix(f"Take {edition.name}.", {"host.software": [*_names_without(site, program), edition.id]})
        for edition in editions
        if program.family and edition.family == program.family and edition is not program and suits(edition)
    ]


def without_program(site: Site, program: Software) -> Fix:
    """Returns its removal, in every edition. A dependency goes only with the program that brought it."""
    while program.id in site.stack.brought_by:
        program = site.stack.brought_by[program.id]
    return Fix(f"Remove {program.name}.", {"host.software": _names_without(site, program) or None})


def without_edition(site: Site, edition: Software) -> Fix:
    kept = [name for name in site.host.software if site.catalog.program(name, "host.software") is not edition]
    return Fix(f"Remove {edition.name}.", {"host.software": kept})


def _names_without(site: Site, program: Software) -> list[str]:
    """Returns the stated software, less every edition of this program."""
    stated = ((name, site.catalog.program(name, "host.software")) for name in site.host.software)
    return [name for name, each in stated if (each.family or each.id) != (program.family or program.id)]
