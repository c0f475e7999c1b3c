"""The bill's rows for one group of machines: the servers, what goes in them, and their network."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from nodehour.catalog.equipment import Part
from nodehour.catalog.part_index import preferred
from nodehour.host.bill.rows import inside, of_machines, row
from nodehour.host.fabric import SOURCE
from nodehour.host.fitting import SOLD_GB
from nodehour.host.group import UNLISTED, MachineGroup
from nodehour.result.bill import BomRow
from nodehour.text.rounding import round_up
from nodehour.text.units import count, figure, memory_as_sold, show


def machine_rows(group: MachineGroup) -> Iterator[BomRow]:
    """Yields the rows. One with no link of its own can be confirmed in the server's guide or the reference design."""
    heading, network = f"{group.main_pool.workload.kind} machines", group.network
    rows = [_server(group, heading)]
    if group.most_gpus:
        rows += [_gpus(group, heading), *_bridges(group, heading)]
    rows += _fixed_build(group, heading) if group.server.build == "fixed" else _options(group, heading)
    wiring = [row(f"{group.main_pool.workload.kind} network", *each) for each in network.parts]
    for section, link in ((rows, group.server.link), (wiring, SOURCE if network.fabric else None)):
        for each in section:
            confirmed = (
                replace(each, link=link, link_kind="confirm here") if link and each.quantity and not each.link else each
            )
            yield of_machines(confirmed, group.key, group.title)


def _server(group: MachineGroup, heading: str) -> BomRow:
    server, chip, packed = group.server, group.chip, group.packing.pools
    work = str(packed[0].placement) if group.serves else count(group.gpus_in_use, "GPU")
    if len(packed) > 1:
        work = "Shared by " + "; ".join(f"{each.title}, {each.placement}" for each in packed)
    reason = f"{work}, with up to {count(group.gpus_per_machine, 'GPU')} in a machine."
    reason += " One more machine stands by." * bool(group.packing.standby_gpus)
    if group.is_spread:
        reason = f"{work}, spread so that the loss of one machine is survived."
    if group.inputs.machines:
        reason = f"{count(group.machines, 'machine')} as stated; the workload takes {group.packing.machines:,}."
    if server.id == UNLISTED:
        return row(heading, "server", group.systems, reason, None, f"Server for {server.max_gpus} × {chip.name}")
    listed = row(heading, "server", group.systems, reason, server)
    # A server's price depends on the GPUs that come inside it.
    return listed if group.takes_cards else replace(listed, id=f"{listed.id[:150]}/{chip.id[:40]}".rstrip())


def _gpus(group: MachineGroup, heading: str) -> BomRow:
    chip, fitted = group.chip, group.gpus_fitted
    description = f"{chip.vendor} {chip.name} GPU, {figure(chip.memory_gb)} GB".strip()
    in_use = f"{min(fitted, group.gpus_in_use):,} of {fitted:,} are in use."
    if not group.takes_cards:
        return inside(heading, "gpu", fitted, description, f"In the server; {in_use}")
    reason = f"Up to {group.gpus_fitted_per_machine} in a machine; {in_use}"
    return row(heading, "gpu", fitted, reason, _for_its_chip("gpu", group), description)


def _bridges(group: MachineGroup, heading: str) -> Iterator[BomRow]:
    """Yields the bridges, without which cards lack the link that their speeds assume."""
    chip = group.chip
    if not (group.takes_cards and chip.link_gb_s):
        return
    name = chip.link_kind.removesuffix(" (optional)") if "bridge" in chip.link_kind else "GPU link bridge"
    for cards, sets in _bridged_sets(group).items():
        part = _for_its_chip("gpu_bridge", group) if cards == chip.link_domain_gpus else None
        each = round_up(part.size or 1) if part else 1
        reason = f"{count(sets, 'set')} of {cards} cards. The predicted speeds assume that they are bridged."
        yield row(heading, "gpu_bridge", sets * each, reason, part, f"{name} set for {cards} × {chip.name}")


def _bridged_sets(group: MachineGroup) -> dict[int, int]:
    """Returns the sets by the cards in each. A set stays within one replica and one machine."""
    widest, per_machine = group.chip.link_domain_gpus or 1, group.gpus_fitted_per_machine
    together = min(group.request.widest_replica, per_machine)
    whole = min(group.gpus_fitted // together, group.machines_fitted * (per_machine // together))
    replicas = [(together, whole), (group.gpus_fitted % together if group.spans_machines else 0, 1)]
    if len(group.pools) > 1:
        replicas = [(each.placement.gpus_per_replica, each.placement.replicas) for each in group.packing.pools]
        replicas.append((group.packing.standby_gpus, 1))
    sets: Counter[int] = Counter()
    for cards, times in replicas:
        sets[widest] += times * (cards // widest)
        sets[cards % widest] += times
    return {cards: number for cards, number in sets.items() if cards > 1 and number}


def _memory(sold_gb: float) -> str:
    return memory_as_sold(sold_gb * SOLD_GB)


def _reworded(ram_row: BomRow, sold_gb: float) -> BomRow:
    """Returns the row with its RAM as the pages give it. Its id stays in GB, since saved prices and edits name it."""
    return replace(ram_row, description=ram_row.description.replace(f"{figure(sold_gb)} GB", _memory(sold_gb)))


def _fixed_build(group: MachineGroup, heading: str) -> Iterator[BomRow]:
    server, machines, ram = group.server, group.machines_fitted, group.ram
    cores = f", {figure(group.cpus.size)} cores" if group.cpus.size else ""
    yield inside(heading, "cpu", machines * (server.sockets or 1), f"{server.cpu or 'CPU'}{cores}")
    if server.ram_shipped_gb and ram.size > server.ram_shipped_gb:
        reason = f"It ships with {_memory(server.ram_shipped_gb)}, which is too little."
        yield _reworded(
            row(heading, "ram", machines, reason, None, f"Memory upgrade to {figure(ram.size)} GB"), ram.size
        )
    else:
        memory = f"System memory, {figure(ram.size)} GB" if ram.size else "System memory"
        yield _reworded(inside(heading, "ram", machines, memory), ram.size)
    storage = f", {figure(group.drives.size)} TB" if group.drives.size else ""
    yield inside(heading, "drive", machines, f"Local drives{storage}")
    yield inside(heading, "nic", machines, "Network adapters")


def _options(group: MachineGroup, heading: str) -> Iterator[BomRow]:
    server, budgets, machines = group.server, group.budgets, group.machines_fitted
    cpus, ram, drives = group.cpus, group.ram, group.drives
    reason = f"{cpus.count} per machine give {figure(cpus.count * cpus.size)} cores; {budgets.cores:,} are needed."
    specification = f"{server.cpu or 'Server'} CPU, {figure(cpus.size)} cores"
    yield row(heading, "cpu", machines * cpus.count, reason, cpus.part, specification)

    needed = f"{show(budgets.ram_gb, 'GB')} is needed"
    if not ram.stated and budgets.balanced_ram_gb > budgets.ram_gb:
        needed += f", and 1.5 × VRAM is {show(budgets.balanced_ram_gb, 'GB')}"
    if ram.count:
        reason = f"{ram.count} per machine, the same on every channel, give {_memory(ram.count * ram.size)}; {needed}."
        yield row(heading, "dimm", machines * ram.count, reason, ram.part, f"{figure(ram.size)} GB RDIMM")
    elif ram.size:
        specification = f"{figure(ram.size)} GB of RAM, as identical DIMMs on every channel"
        yield _reworded(row(heading, "ram", machines, f"One set per machine; {needed}.", None, specification), ram.size)

    data_disks = budgets.stack.data_disks
    each = f"{drives.count} per machine" + (f", and {data_disks} for the storage software," if data_disks else "")
    reason = f"{each} for {show(budgets.storage_gb, 'GB')} of weights and software. Confirm the backplane and format."
    specification = f"{figure(drives.size)} TB NVMe drive"
    yield row(heading, "drive", machines * (drives.count + data_disks), reason, drives.part, specification)

    gbps = group.ethernet_gbps
    purpose = "the API port" if group.serves else "management and data"
    reason = f"One per machine, for {purpose} at {show(gbps, 'Gb/s')}."
    nic = group.part_index.at_least("nic", gbps, group.server)
    yield row(heading, "nic", machines, reason, nic, f"Dual-port {figure(gbps)} Gb/s Ethernet adapter")


def _for_its_chip(kind: str, group: MachineGroup) -> Part | None:
    parts = group.part_index.of_kind(kind, group.server)
    return preferred(
        (part for part in parts if group.request.catalog.find_chip(part.chip or "") is group.chip), group.server
    )
