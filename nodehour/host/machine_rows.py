"""The bill's rows for one workload's servers and what goes in them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from nodehour.catalog import Catalog
from nodehour.catalog.equipment import Part
from nodehour.catalog.shelves import preferred
from nodehour.host.pool import UNLISTED, Pool
from nodehour.host.rows import inside, row
from nodehour.result.bill import BomRow
from nodehour.text.rounding import round_up
from nodehour.text.units import count, figure, show

INBAND_GBPS = 100


def machine_rows(pool: Pool, catalog: Catalog) -> Iterator[BomRow]:
    group = f"{pool.demand.workload.capitalize()} machines"
    yield _server(pool, group)
    if pool.most_gpus:
        yield _gpus(pool, group, catalog)
        yield from _bridges(pool, group, catalog)
    yield from _fixed_build(pool, group) if pool.server.build == "fixed" else _options(pool, group)


def _server(pool: Pool, group: str) -> BomRow:
    server, placement, chip = pool.server, pool.placement, pool.chip
    work = str(placement) if pool.demand.workload == "serving" else count(placement.gpus, "GPU")
    if len(members := pool.demand.members) > 1:
        work = "Shared by " + "; ".join(f"{member.title}, {member.placement}" for member in members)
    reason = f"{work}, with up to {count(placement.gpus_per_machine, 'GPU')} in a machine."
    if pool.demand.is_spread:
        reason = f"{work}, spread so that the loss of one machine is survived."
    if pool.inputs.machines:
        reason = f"{count(pool.machines, 'machine')} as stated; the workload takes {pool.demand.machines:,}."
    if server.id == UNLISTED:
        return row(group, "server", pool.systems, reason, None, f"Server for {server.max_gpus} × {chip.name}")
    listed = row(group, "server", pool.systems, reason, server)
    # A server's price depends on the GPUs that come inside it.
    return listed if pool.takes_cards else replace(listed, id=f"{listed.id[:150]}/{chip.id[:40]}".rstrip())


def _gpus(pool: Pool, group: str, catalog: Catalog) -> BomRow:
    chip, fitted = pool.chip, pool.gpus_fitted
    description = f"{chip.vendor} {chip.name} GPU, {figure(chip.memory_gb)} GB".strip()
    in_use = f"{min(fitted, pool.placement.gpus):,} of {fitted:,} are in use."
    if not pool.takes_cards:
        return inside(group, "gpu", fitted, description, f"In the server; {in_use}")
    reason = f"Up to {pool.gpus_fitted_per_machine} in a machine; {in_use}"
    return row(group, "gpu", fitted, reason, _for_its_chip("gpu", pool, catalog), description)


def _bridges(pool: Pool, group: str, catalog: Catalog) -> Iterator[BomRow]:
    """Cards have the link that their speeds assume only once they are bridged."""
    chip = pool.chip
    if not (pool.takes_cards and chip.link_gb_s):
        return
    name = chip.link_kind.removesuffix(" (optional)") if "bridge" in chip.link_kind else "GPU link bridge"
    for cards, sets in _bridged_sets(pool).items():
        part = _for_its_chip("gpu_bridge", pool, catalog) if cards == chip.link_domain_gpus else None
        each = round_up(part.size or 1) if part else 1
        reason = f"{count(sets, 'set')} of {cards} cards. The predicted speeds assume that they are bridged."
        yield row(group, "gpu_bridge", sets * each, reason, part, f"{name} set for {cards} × {chip.name}")


def _bridged_sets(pool: Pool) -> dict[int, int]:
    """By the cards in a set. A set stays within one replica and one machine."""
    placement, widest, per_machine = pool.placement, pool.chip.link_domain_gpus or 1, pool.gpus_fitted_per_machine
    together = min(placement.gpus_per_replica, per_machine)
    groups = min(pool.gpus_fitted // together, pool.machines_fitted * (per_machine // together))
    left_over = pool.gpus_fitted % together if placement.spans_machines else 0
    replicas = [(together, groups), (left_over, 1)]
    if len(members := pool.demand.members) > 1:
        replicas = [(member.placement.gpus_per_replica, member.placement.replicas) for member in members]
    sets: Counter[int] = Counter()
    for cards, times in replicas:
        sets[widest] += times * (cards // widest)
        sets[cards % widest] += times
    return {cards: number for cards, number in sets.items() if cards > 1 and number}


def _fixed_build(pool: Pool, group: str) -> Iterator[BomRow]:
    server, machines, ram = pool.server, pool.machines_fitted, pool.ram
    cores = f", {figure(pool.cpus.size)} cores" if pool.cpus.size else ""
    yield inside(group, "cpu", machines * (server.sockets or 1), f"{server.cpu or 'CPU'}{cores}")
    if server.ram_shipped_gb and ram.size > server.ram_shipped_gb:
        reason = f"It ships with {figure(server.ram_shipped_gb)} GB, which is too little."
        yield row(group, "ram", machines, reason, None, f"Memory upgrade to {figure(ram.size)} GB")
    else:
        yield inside(group, "ram", machines, f"System memory, {figure(ram.size)} GB" if ram.size else "System memory")
    storage = f", {figure(pool.drives.size)} TB" if pool.drives.size else ""
    yield inside(group, "drive", machines, f"Local drives{storage}")
    yield inside(group, "nic", machines, "Network adapters")


def _options(pool: Pool, group: str) -> Iterator[BomRow]:
    server, budgets, machines = pool.server, pool.budgets, pool.machines_fitted
    cpus, ram, drives = pool.cpus, pool.ram, pool.drives
    reason = f"{cpus.count} a machine give {figure(cpus.count * cpus.size)} cores; {budgets.cores:,} are needed."
    specification = f"{server.cpu or 'Server'} CPU, {figure(cpus.size)} cores"
    yield row(group, "cpu", machines * cpus.count, reason, cpus.part, specification)

    needed = f"{show(budgets.ram_gb, 'GB')} is needed"
    if not ram.stated and budgets.balanced_ram_gb > budgets.ram_gb:
        needed += f", and 1.5 × VRAM is {show(budgets.balanced_ram_gb, 'GB')}"
    if ram.count:
        reason = f"{ram.count} a machine, the same on every channel, give {figure(ram.count * ram.size)} GB; {needed}."
        yield row(group, "dimm", machines * ram.count, reason, ram.part, f"{figure(ram.size)} GB RDIMM")
    elif ram.size:
        specification = f"{figure(ram.size)} GB of RAM, as identical DIMMs on every channel"
        yield row(group, "ram", machines, f"One set a machine; {needed}.", None, specification)

    data_disks = budgets.stack.data_disks
    each = f"{drives.count} a machine" + (f", and {data_disks} for the storage software," if data_disks else "")
    reason = f"{each} for {show(budgets.storage_gb, 'GB')} of weights and software. Confirm the backplane and format."
    specification = f"{figure(drives.size)} TB NVMe drive"
    yield row(group, "drive", machines * (drives.count + data_disks), reason, drives.part, specification)

    gbps = ethernet_gbps(pool)
    purpose = "the API port" if pool.demand.workload == "serving" else "management and data"
    reason = f"One a machine, for {purpose} at {show(gbps, 'Gb/s')}."
    nic = pool.shelves.at_least("nic", gbps, pool.server)
    yield row(group, "nic", machines, reason, nic, f"Dual-port {figure(gbps)} Gb/s Ethernet adapter")


def ethernet_gbps(pool: Pool) -> float:
    return max(pool.budgets.host.port_gbps, INBAND_GBPS if pool.needs_fabric else 0)


def _for_its_chip(kind: str, pool: Pool, catalog: Catalog) -> Part | None:
    parts = pool.shelves.of_kind(kind, pool.server)
    return preferred((part for part in parts if catalog.find_chip(part.chip or "") is pool.chip), pool.server)
