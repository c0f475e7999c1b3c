"""What goes into one machine: CPUs, balanced DIMMs and drives, within the server's limits."""

import math
from dataclasses import dataclass

from nodehour.catalog.equipment import Part, Server
from nodehour.catalog.part_index import PartIndex
from nodehour.host.budgets import Budgets
from nodehour.text.rounding import round_up, within
from nodehour.text.units import GB, GIB

SOLD_GB = GIB / GB  # memory is sold in binary gigabytes
CORES_PER_GPU = 8  # the least that is suggested, since the core budget is a floor
USUAL_SOCKETS = 2
LEAST_DRIVES = 2
_USUAL_DIMM_GB = (16, 32, 64, 96, 128, 256)
_USUAL_DRIVE_TB = (1.92, 3.84, 7.68, 15.36)
_SLOTS_OF_EIGHT_CHANNELS = 16  # two DIMMs per channel, so half of them are balanced too


@dataclass(frozen=True)
class Fitted:
    """A machine's parts: `count` of `size` make `amount`, in the budget's unit. `limit` is None if it is not known."""

    amount: float | None
    limit: float | None
    stated: bool
    count: int = 0
    size: float = 0
    part: Part | None = None

    @property
    def is_known(self) -> bool:
        return self.amount is not None and (self.stated or self.limit is not None)

    @property
    def is_as_sold(self) -> bool:
        """Whether the amount comes from the catalogue's parts, so that RAM reads in their binary units."""
        return bool(self.size and not self.stated)


def fit_ram(server: Server, budgets: Budgets, stated_gb: float | None, part_index: PartIndex) -> Fitted:
    chip, most_sold = budgets.chip, server.ram_max_gb or server.ram_shipped_gb
    if chip.unified_memory:
        pool_gb = chip.memory_gb * budgets.shares[0].pool.placement.gpus_per_machine
        return Fitted(stated_gb or pool_gb, pool_gb, bool(stated_gb))
    limit = most_sold and most_sold * SOLD_GB
    if server.build == "fixed":
        shipped = server.ram_shipped_gb
        sold = shipped if shipped and within(stated_gb or budgets.ram_gb, shipped * SOLD_GB) else most_sold
        return Fitted(stated_gb or (sold and sold * SOLD_GB), limit, bool(stated_gb), size=sold or 0)
    wanted_sold = stated_gb or max(budgets.ram_gb, budgets.balanced_ram_gb) / SOLD_GB
    sets = _balanced_sets(server, part_index.sizes("dimm", server))
    enough = [each for each in sets if within(wanted_sold, each[0] * each[1])]
    if not enough and not (sets and most_sold and within(most_sold, sets[-1][0] * sets[-1][1])):
        # Slots are not known, or no usual DIMM reaches the amount: only the total can be given.
        sold = stated_gb or min(round_up(wanted_sold, 64), most_sold or wanted_sold + 64)
        return Fitted(stated_gb or sold * SOLD_GB, limit, bool(stated_gb), size=sold)
    total = math.prod(enough[0] if enough else sets[-1])
    equals = [(count, size, part_index.of_size("dimm", size, server)) for count, size in sets if count * size == total]
    count, size, part = min(equals, key=lambda each: (not (each[2] and each[2].own), each[2] is None, each[0]))
    return Fitted(stated_gb or total * SOLD_GB, limit, bool(stated_gb), count, size, part)


def _balanced_sets(server: Server, sizes: list[float]) -> list[tuple[int, float]]:
    """Returns the sets of identical DIMMs on every channel, as (count, GB each), smallest first."""
    if not (slots := server.dimm_slots):
        return []
    counts = [slots // 2, slots] if slots == _SLOTS_OF_EIGHT_CHANNELS * (server.sockets or USUAL_SOCKETS) else [slots]
    sets = [(count, size) for count in counts for size in {*_USUAL_DIMM_GB, *sizes}]
    allowed = [(count, size) for count, size in sets if not server.ram_max_gb or count * size <= server.ram_max_gb]
    return sorted(allowed, key=lambda each: each[0] * each[1])


def fit_cpus(server: Server, budgets: Budgets, stated_cores: int | None, part_index: PartIndex) -> Fitted:
    sockets, most_each = server.sockets or USUAL_SOCKETS, server.cores_per_socket
    limit = server.sockets * most_each if server.sockets and most_each else None
    if server.build == "fixed":
        return Fitted(stated_cores or limit, limit, bool(stated_cores), sockets, most_each or 0)
    each = round_up((stated_cores or max(budgets.cores_with_tokenising, CORES_PER_GPU * budgets.gpus)) / sockets)
    if not stated_cores:
        each = min(round_up(each, 8), most_each or each + 8)
    largest = each if stated_cores else most_each or 2 * each
    sold = next((cores for cores in part_index.sizes("cpu", server) if each <= cores <= largest), None)
    smallest, part = (sold, part_index.of_size("cpu", sold, server)) if sold else (each, None)
    return Fitted(stated_cores or sockets * smallest, limit, bool(stated_cores), sockets, smallest, part)


def fit_drives(server: Server, budgets: Budgets, stated_gb: float | None, part_index: PartIndex) -> Fitted:
    """Returns the drives for the budget. Software's data drives take bays of their own, and hold none of it."""
    if server.build == "fixed":
        shipped_gb = server.storage_shipped_tb and server.storage_shipped_tb * 1_000
        return Fitted(stated_gb or shipped_gb, shipped_gb, bool(stated_gb), size=server.storage_shipped_tb or 0)
    sizes = sorted({*_USUAL_DRIVE_TB, *part_index.sizes("drive", server)})
    bays = server.nvme_bays and max(1, server.nvme_bays - budgets.stack.data_disks)
    wanted_tb, least = (stated_gb or budgets.storage_gb) / 1_000, min(LEAST_DRIVES, bays or LEAST_DRIVES)
    size = next((size for size in sizes if within(wanted_tb, least * size)), sizes[-1])
    count = max(least, round_up(wanted_tb / size))
    count = min(count, bays or count)
    part = part_index.of_size("drive", size, server)
    limit = bays and bays * sizes[-1] * 1_000
    return Fitted(stated_gb or count * size * 1_000, limit, bool(stated_gb), count, size, part)
