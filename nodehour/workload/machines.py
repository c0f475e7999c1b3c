"""What a scenario says about each workload's machines, which is settled before any workload is planned."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.errors import InputError, quoted
from nodehour.scenario import Scenario
from nodehour.scenario.host import Host, Machines
from nodehour.scenario.serving import Serving
from nodehour.workload.sites import SiteShare, shares_of
from nodehour.workload.stated import StatedWorkload, WorkloadId

NO_ENTRY = "host.workloads"  # the path of machines for which that list has no entry yet
_NO_HOST = Host.model_construct()


class Hosting(NamedTuple):
    """What a workload's plan must know of its machines."""

    slots: int | None = None  # of the server, for this chip
    gpus_per_machine: int | None = None  # as stated for the host
    site_adds_spares: bool = False
    sites: tuple[SiteShare, ...] = ()  # none for a workload that runs at one site
    has_own_machines: bool = False  # which are stated for it alone

    def machine_size(self, usual: int, own: int | None = None) -> int:
        """Returns the GPUs in a machine: as the host or the workload states, or else the server's whole usual nodes."""
        slots = self.slots or usual
        wanted = self.gpus_per_machine or own or slots // usual * usual or slots
        return min(wanted, self.slots or wanted)


class StatedMachines(NamedTuple):
    workload: StatedWorkload
    inputs: Machines
    path: str  # of those inputs
    hosting: Hosting
    section: str = ""  # what follows `host.` in the keys and codes of machines that stand beside the main ones


def machines_of(
    scenario: Scenario, workloads: Mapping[WorkloadId, StatedWorkload], catalog: Catalog
) -> dict[WorkloadId, StatedMachines]:
    """Returns what is stated about each workload's machines. A misspelt name is refused even where it goes unused."""
    host = scenario.host or _NO_HOST
    _check_names(host, [each.id.name for each in workloads.values() if not each.is_first], catalog)
    chips = {id: catalog.chip(each.inputs.chip, f"{each.path}.chip") for id, each in workloads.items()}
    covered = [id for id, each in workloads.items() if scenario.share_machines and _wants_a_spare_server(each)]
    covered_by_chip = Counter(chips[id].id for id in covered)
    shares, found = shares_of(scenario.sites) if scenario.sites else (), {}
    main_kind = "serving" if scenario.serving else "training" if scenario.training else "encoding"
    for id, workload in workloads.items():
        is_beside_main = id.kind != main_kind
        if is_beside_main or (id.kind != "serving" and getattr(host, id.kind)):
            inputs, path = getattr(host, id.kind) or Machines(), f"host.{id.kind}"
        else:
            inputs, path = (host, "host") if workload.is_first else _further(host, id.name, chips[id], catalog)
        if id.kind == "encoding" and scenario.serving:
            inputs = _on_hosts_server(inputs, host, chips[id], catalog)
        slots = _slots(workload, inputs, chips[id], catalog)
        site_adds_spares = id in covered and covered_by_chip[chips[id].id] > 1
        sites, has_own = () if _is_a_job(workload) else shares, id.kind == "encoding" and bool(host.encoding)
        hosting = Hosting(slots, inputs.gpus_per_machine, site_adds_spares, sites, has_own)
        found[id] = StatedMachines(workload, inputs, path, hosting, f"{id.kind}." * is_beside_main)
    return found


def _is_a_job(workload: StatedWorkload) -> bool:
    """Returns whether it is training or batch work, which can wait and so runs at one site only."""
    inputs = workload.inputs
    return workload.id.kind == "training" or (isinstance(inputs, Serving) and not inputs.is_waited_for)


def _slots(workload: StatedWorkload, machines: Machines, chip: Chip, catalog: Catalog) -> int | None:
    """Returns the stated server's slots. A chip that has no usual node takes those of the largest server for it."""
    if machines.server:
        return catalog.gpus_taken(catalog.server(machines.server, "host.server"), chip)
    if chip.gpus_per_node > 1 or machines.gpus_per_machine or getattr(workload.inputs, "gpus_per_machine", None):
        return None
    return max((catalog.gpus_taken(server, chip) or 0 for server in catalog.servers.values()), default=0) or None


def _wants_a_spare_server(workload: StatedWorkload) -> bool:
    """Returns whether spares are still to be added. Stated hardware has its spares among it."""
    inputs = workload.inputs
    return isinstance(inputs, Serving) and inputs.redundancy == "server" and not (inputs.gpus or inputs.replicas)


def _check_names(host: Host, further: list[str], catalog: Catalog) -> None:
    entries = {f"{NO_ENTRY}.{place}": entry for place, entry in enumerate(host.workloads)}
    for path, entry in entries.items():
        if entry.name not in further:
            accepted = f"the name of a serving workload after the first ({', '.join(further) or 'there is none'})"
            raise InputError(f"{path}.name", f"got {quoted(entry.name)}; accepted: {accepted}")
    for path, machines in {
        "host": host,
        "host.training": host.training,
        "host.encoding": host.encoding,
        **entries,
    }.items():
        if machines and machines.server:
            catalog.server(machines.server, f"{path}.server")
    for name in host.software:
        catalog.program(name, "host.software")


def _further(host: Host, name: str, chip: Chip, catalog: Catalog) -> tuple[Machines, str]:
    """Returns a further workload's machines and their path."""
    own = host.machines_of(name)
    path = f"{NO_ENTRY}.{host.workloads.index(own)}" if own else NO_ENTRY
    return _on_hosts_server(own or Machines(), host, chip, catalog), path


def _on_hosts_server(inputs: Machines, host: Host, chip: Chip, catalog: Catalog) -> Machines:
    """Returns the machines with the host's server standing in, where they name none and it takes the chip."""
    if host.server and not inputs.server and catalog.gpus_taken(catalog.server(host.server, "host.server"), chip):
        return inputs.model_copy(update={"server": host.server})
    return inputs
