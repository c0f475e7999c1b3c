"""What a site lacks. The host's findings put these into words."""

from collections.abc import Iterator

from nodehour.catalog.equipment import Software
from nodehour.host.estate import Estate
from nodehour.host.group import MachineGroup
from nodehour.host.racks import Equipment
from nodehour.host.site import Site
from nodehour.scenario.host import Host
from nodehour.workload import Shortfall, short_of


def estate_shortfalls(estate: Estate) -> Iterator[Shortfall]:
    for site in estate.sites:
        yield from site_shortfalls(site)


def site_shortfalls(site: Site) -> Iterator[Shortfall]:
    for group in site.groups:
        yield from group_shortfalls(group)
    for program in site.stack.programs if site.groups else ():
        yield from program_shortfalls(program, site)
    for each in site.equipment:
        yield from rack_shortfalls(each, site.host)


def group_shortfalls(group: MachineGroup) -> Iterator[Shortfall]:
    budgets, host, cores = group.budgets, group.host, group.cpus.amount
    yield from group.server_shortfalls
    yield from short_of("port", budgets.network_gbps, host.port_gbps)
    if cores:
        yield from short_of("logical_cpus", budgets.stack.logical_cpus, cores * host.smt)
        if host.tokeniser_tokens_per_s:  # a planning figure makes only a condition
            yield from short_of("tokenising", budgets.cores_with_tokenising, max(cores, budgets.cores))
    if group.serves:
        yield from short_of("startup", budgets.startup_overlapped_s, host.startup_limit_s)
    yield from short_of("drive_bays", budgets.stack.data_disks + 1, group.server.nvme_bays or None)
    if fabric := group.network.fabric:
        yield from short_of("fabric_ports", fabric.node_cables, fabric.most_node_cables)
    if group.servers:
        yield from rack_shortfalls(group.servers, host)


def rack_shortfalls(equipment: Equipment, host: Host) -> Iterator[Shortfall]:
    """Yields what a rack lacks for one of these. A server's power counts once both it and the limit are known."""
    if equipment.role != "Server" or (host.stated("rack_kw") and not equipment.estimated):
        yield from short_of("rack_power", equipment.kw, host.rack_kw)
    yield from short_of("rack_height", equipment.rack_units, host.rack_units)


def program_shortfalls(program: Software, site: Site) -> Iterator[Shortfall]:
    if program.kind != "management":
        yield from short_of("software_nodes", program.min_nodes, site.machines)
    yield from short_of("software_limit", site.machines, program.max_nodes or None)
    suited = [group for group in site.groups if group.runs(program)]
    if not suited:
        yield Shortfall("software_chip")
    if program.metric == "included":
        yield from short_of("licence", len(suited), sum(group.comes_with(program) for group in suited))
