"""The chosen software with its dependencies, what it reserves on each machine, and how its licences count."""

from collections.abc import Mapping
from dataclasses import dataclass

from nodehour.catalog import Catalog
from nodehour.catalog.equipment import Software
from nodehour.scenario.equipment import split_names
from nodehour.scenario.host import Host
from nodehour.text.rounding import round_up

CORES_PER_SOCKET_PAIR = 128  # Red Hat's bare-metal subscription stacks beyond this
KIND_WORDS = {
    "licence": "licence",
    "reservation": "local reservation",
    "management": "management VM",
    "external": "external service",
}
METRIC_WORDS = {
    "gpu": "one for each GPU fitted, used or not",
    "core_pair": "one for every two physical cores",
    "socket_pair": f"one for every two sockets and {CORES_PER_SOCKET_PAIR} cores in a machine",
    "machine": "one for each machine",
    "included": "included with the GPU",
    "unknown": "its licence metric is not known",
}


@dataclass(frozen=True)
class Stack:
    programs: tuple[Software, ...]
    brought_by: Mapping[str, Software]  # for dependencies
    passed_over: tuple[tuple[Software, Software], ...]  # a second edition, and the one that stands
    logical_cpus: float
    ram_gb: float
    storage_gb: float
    data_disks: int


def stack_for(host: Host, catalog: Catalog) -> Stack:
    by_family: dict[str, Software] = {}
    passed_over, brought_by = [], {}
    for name in host.software:
        program = catalog.program(name, "host.software")
        if (first := by_family.setdefault(program.family or program.id, program)) is not program:
            passed_over.append((program, first))
    programs = list(by_family.values())
    for program in programs:  # grows as dependencies are found
        for needed in (catalog.software[name] for name in split_names(program.depends_on)):
            if (needed.family or needed.id) not in by_family:
                by_family[needed.family or needed.id] = needed
                brought_by[needed.id] = program
                programs.append(needed)
    local = [program for program in programs if program.kind != "management"]
    return Stack(
        programs=tuple(programs),
        brought_by=brought_by,
        passed_over=tuple(dict.fromkeys(passed_over)),
        logical_cpus=sum(program.logical_cpus for program in local) + (host.software_cpus or 0),
        ram_gb=sum(program.decimal_ram_gb for program in local) + (host.software_ram_gb or 0),
        storage_gb=sum(program.storage_gb for program in local),
        data_disks=sum(program.data_disks for program in local),
    )


def licences(program: Software, *, machines: int, gpus: int, sockets: int, cores: int) -> int:
    """Returns the licences needed. `gpus` is over all the machines; `sockets` and `cores` are one machine's."""
    match program.metric:
        case "gpu" | "included":
            return gpus
        case "core_pair":
            return machines * round_up(cores / 2)
        case "socket_pair":
            return machines * max(round_up(sockets / 2), round_up(cores / CORES_PER_SOCKET_PAIR))
        case "machine":
            return machines
    return 0


def resources(program: Software) -> str:
    """Returns what it takes on one node, in its vendor's units."""
    amounts = (
        (program.logical_cpus, "logical CPUs"),
        (program.ram_gb, "GiB of RAM" if program.gib else "GB of RAM"),
        (program.storage_gb, "GB of disk"),
        (program.data_disks, "data drive"),
    )
    return ", ".join(f"{amount:,g} {unit}" for amount, unit in amounts if amount)
