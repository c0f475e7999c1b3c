"""Changes of inputs that may mend the host's findings. None is offered until it has been sized."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nodehour.catalog.equipment import Software
from nodehour.host.hosted import Hosted
from nodehour.host.pool import Pool
from nodehour.host.site import Site
from nodehour.result.summary import Fix
from nodehour.scenario.host import Machines

_SERVERS_TRIED = 2
Suits = Callable[[Pool], object]


def stating(hosted: Hosted, text: str, **values: Any) -> Fix:
    """A change to these machines' own inputs, wherever in the scenario they stand."""
    if hosted.path != "host.workloads":
        return Fix(text, {f"{hosted.path}.{name}": value for name, value in values.items()})
    entries = [entry.model_dump(exclude_unset=True) for entry in hosted.need.host.workloads]
    return Fix(text, {hosted.path: [*entries, {"name": hosted.pool.demand.members[0].title, **values}]})


def other_servers(hosted: Hosted, suits: Suits = lambda pool: True) -> list[Fix]:
    """The best suited of those that meet the budgets and this further test."""
    others = [
        pool.server
        for pool in hosted.need.options
        if pool.server.id != hosted.pool.server.id and not pool.is_short and suits(pool)
    ]
    return [stating(hosted, f"Choose {server.full_name}.", server=server.id) for server in others[:_SERVERS_TRIED]]


def more_machines(hosted: Hosted, suits: Suits) -> list[Fix]:
    """The fewest of the same server that pass the test, if spreading the replicas can."""
    pool = hosted.pool

    def will_do(machines: int) -> bool:
        inputs = pool.inputs.model_copy(update={"machines": machines})
        return bool(suits(replace(hosted.need, inputs=inputs).on(pool.server)))

    counts = range(pool.machines + 1, pool.placement.replicas + 1)
    if not counts or not will_do(counts[-1]):
        return []
    fewest = counts[bisect_left(counts, True, key=will_do)]
    return [stating(hosted, f"Spread the replicas over {fewest:,} machines.", machines=fewest)]


def sized_afresh(hosted: Hosted) -> list[Fix]:
    """The last resort, which takes back all that was stated about these machines."""
    stated = [name for name in Machines.model_fields if hosted.pool.inputs.stated(name)]
    return [stating(hosted, "Leave these machines to be sized.", **dict.fromkeys(stated))] if stated else []


def other_editions(site: Site, program: Software, suits: Callable[[Software], object]) -> list[Fix]:
    editions = site.catalog.software.values()
    return [
        Fix(f"Take {edition.name}.", {"host.software": [*_names_without(site, program), edition.id]})
        for edition in editions
        if program.family and edition.family == program.family and edition is not program and suits(edition)
    ]


def without_program(site: Site, program: Software) -> Fix:
    """Its removal, in every edition. A dependency goes only with the program that brought it."""
    while program.id in site.stack.brought_by:
        program = site.stack.brought_by[program.id]
    return Fix(f"Remove {program.name}.", {"host.software": _names_without(site, program) or None})


def without_edition(site: Site, edition: Software) -> Fix:
    kept = [name for name in site.host.software if site.catalog.program(name, "host.software") is not edition]
    return Fix(f"Remove {edition.name}.", {"host.software": kept})


def _names_without(site: Site, program: Software) -> list[str]:
    """The stated software, less every edition of this program."""
    stated = ((name, site.catalog.program(name, "host.software")) for name in site.host.software)
    return [name for name, each in stated if (each.family or each.id) != (program.family or program.id)]
