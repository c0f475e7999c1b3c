"""The choice among the servers that take a chip."""

from functools import partial
from typing import Any

from nodehour.catalog.equipment import Server
from nodehour.host.fitting import SOLD_GB
from nodehour.host.group import UNLISTED, MachineGroup
from nodehour.host.request import MachineRequest
from nodehour.scenario.host import Machines
from nodehour.text.rounding import round_up


def on_server(request: MachineRequest, server: Server) -> MachineGroup:
    """Returns the pools on this server. A machine holds the GPUs that were planned, or as many as it has slots."""
    chip = request.pools[0].chip
    most = server.max_gpus if server.id == UNLISTED else request.catalog.gpus_taken(server, chip)
    if server.build is None:
        build = "fixed" if chip.unified_memory else "board" if chip.comes_on_a_board else "cards"
        server = server.model_copy(update={"build": build})
    size = min(most or server.max_gpus, request.planned_gpus_per_machine)
    return MachineGroup(request, server, most, *request.on_machines_of(size))


def server_options(request: MachineRequest) -> list[MachineGroup]:
    """Returns the pools on every server that takes the chip, the best suited first."""
    return sorted(_candidates(request), key=_rank)


def on_chosen_server(request: MachineRequest) -> MachineGroup:
    """Returns the stated server, or the best that holds the plan and can be built as stated, or a specification."""
    if name := request.stated.inputs.server:
        return on_server(request, request.catalog.server(name, f"{request.stated.path}.server"))
    best: MachineGroup | None = None
    for group in sorted(_candidates(request), key=_rank_at_best):
        if best and _rank(best) <= _rank_at_best(group):
            break  # the parts of the rest need not be fitted
        best = min(best or group, group, key=_rank)
    if best and not (_changes_plan(best) or best.exceeds_server):
        return best
    return on_server(
        request, Server(id=UNLISTED, name="GPU server", chips="any", max_gpus=request.planned_gpus_per_machine)
    )


def _candidates(request: MachineRequest) -> list[MachineGroup]:
    catalog, chip = request.catalog, request.pools[0].chip
    least = min(request.widest_replica, request.planned_gpus_per_machine) if len(request.pools) > 1 else 1
    servers = (each for each in catalog.servers.values() if (catalog.gpus_taken(each, chip) or 0) >= least)
    return list(map(partial(on_server, request), servers))


def _changes_plan(group: MachineGroup) -> bool:
    """Returns whether the server is too small for the plan, which only a stated server may change."""
    request = group.request
    planned = request.planned_gpus_per_machine
    is_split = group.gpus_per_machine < min(planned, request.widest_replica)
    return is_split or group.packing.machines > request.on_machines_of(planned)[0].machines


def _rank(group: MachineGroup) -> tuple[Any, ...]:
    return _rank_at_best(group, group.exceeds_server, group.is_short, group.unknown_limits)


def _rank_at_best(
    group: MachineGroup, exceeds_server: bool = False, is_short: bool = False, unknown_limits: int = 0
) -> tuple[Any, ...]:
    """Returns the server's rank, least first. With the defaults, it is the rank were all its parts to fit."""
    server = group.server
    return (
        _changes_plan(group),
        exceeds_server,
        is_short,
        group.needs_fabric,
        server.build == "fixed" and not _is_as_shipped(server, group.inputs),
        group.systems,
        not server.own,
        group.fabric_is_slow,
        server.liquid_cooled,  # it needs more of a site than one whose limits are merely unknown
        unknown_limits,
        server.withdrawn,
        group.most_gpus or 0,
        server.power_kw is None,
        bool(server.note),  # a note is always a caveat
        server.rack_units or 100,
        server.id,
    )


def _is_as_shipped(server: Server, inputs: Machines) -> bool:
    """Returns whether what is stated describes a fixed system, its RAM read in either kind of GB."""
    sold = server.ram_shipped_gb or server.ram_max_gb or 0
    same_ram = inputs.ram_gb is None or sold <= inputs.ram_gb <= round_up(sold * SOLD_GB)
    cores = (server.sockets or 0) * (server.cores_per_socket or 0)
    return same_ram and inputs.cores in (None, cores) and inputs.storage_gb is None
