"""Counting a rail-optimised compute fabric.

The formulas are fitted to NVIDIA's DGX SuperPOD H100 reference architecture (RA-11333-001, tables 3, 4, 7 and 8) and
to its BasePOD lists, and reproduce them. Other sizes and other port counts follow the same rules, unpublished.
"""

from dataclasses import dataclass

from nodehour.text.rounding import round_up

SOURCE = "https://docs.nvidia.com/dgx-superpod/reference-architecture-scalable-infrastructure-h100/latest/index.html"
LEAF_ONLY_NODES = 8
MANAGER_CABLES = 4
_PUBLISHED_UNITS = {64: (1, 2, 3, 4, 8, 16, 32, 64), 144: (2,)}
# Read and write GB/s for one node, one unit and four units (table 6).
_STORAGE_GB_S = {
    "good": ((4, 2), (15, 7), (60, 30)),
    "better": ((8, 4), (40, 20), (160, 80)),
    "best": ((40, 20), (125, 62), (500, 250)),
}
_STORAGE_GB_S_AT_800 = {"good": (80, 40), "better": (80, 40), "best": (250, 124)}
_NODES_PER_STORAGE_UNIT, _NODES_PER_STORAGE_UNIT_AT_800 = 32, 72


@dataclass(frozen=True)
class Fabric:
    nodes: int
    rails: int  # ports per node
    switch_ports: int

    @property
    def nodes_per_unit(self) -> int:
        """A leaf gives half of its ports to nodes."""
        return self.switch_ports // 2

    @property
    def units(self) -> int:
        return round_up(self.nodes / self.nodes_per_unit)

    @property
    def node_cables(self) -> int:
        return self.nodes * self.rails

    @property
    def is_leaf_only(self) -> bool:
        return self.nodes <= LEAF_ONLY_NODES and self.node_cables < 2 * (self.switch_ports - 2)

    @property
    def leaves(self) -> int:
        if self.is_leaf_only:
            return 1 if self.node_cables < self.nodes_per_unit else 2
        return self.rails * self.units

    @property
    def has_core(self) -> bool:
        return self.leaves > self.switch_ports

    @property
    def spines(self) -> int:
        if self.is_leaf_only:
            return 0
        if self.has_core:
            return self.leaves
        power_of_two: int = 2 ** (round_up(self.leaves / 2) - 1).bit_length()
        return min(power_of_two, self.nodes_per_unit)

    @property
    def cores(self) -> int:
        return round_up(self.leaves / 2) if self.has_core else 0

    @property
    def switches(self) -> int:
        return self.leaves + self.spines + self.cores

    @property
    def leaf_spine_cables(self) -> int:
        """A partly filled unit still gets all its uplinks."""
        return 0 if self.is_leaf_only else self.nodes_per_unit * self.leaves

    @property
    def spine_core_cables(self) -> int:
        return self.leaf_spine_cables if self.has_core else 0

    @property
    def fibres(self) -> int:
        return self.node_cables + self.leaf_spine_cables + self.spine_core_cables

    @property
    def manager_cables(self) -> int:
        """The fabric manager takes the place of one node, so full units leave it none."""
        return MANAGER_CABLES if not self.is_leaf_only and self.nodes % self.nodes_per_unit else 0

    @property
    def twin_copper_cables(self) -> int:
        """The cables between two leaves with no spine: as many links as each has to its nodes, two to a cable."""
        if not self.is_leaf_only or self.leaves == 1:
            return 0
        down = round_up(self.node_cables / 2)
        return min(down, self.switch_ports - down) // 2

    @property
    def switch_optics(self) -> int:
        """The twin-port modules, counting full units."""
        if self.is_leaf_only:
            return round_up(self.node_cables / 2)
        return round_up((3 * self.leaf_spine_cables + 2 * self.spine_core_cables) / 2)

    @property
    def is_published(self) -> bool:
        if self.is_leaf_only:
            return (self.rails, self.switch_ports) == (8, 64) and self.nodes in (4, 8)
        return self.rails == 8 and self.units in _PUBLISHED_UNITS.get(self.switch_ports, ())

    @property
    def most_node_cables(self) -> int:
        """The ports that three tiers of these switches can join."""
        return self.switch_ports**3 // 4


@dataclass(frozen=True)
class Throughput:
    """The shared storage's rate. One node's figure is a peak, so totals grow by units of nodes and not by nodes."""

    nodes_per_unit: int
    read_gb_s_per_unit: float
    write_gb_s_per_unit: float
    units: int


def storage_throughput(nodes: int, level: str, fabric_gbps: float) -> Throughput:
    one_node, one_unit, four_units = _STORAGE_GB_S[level]
    if nodes == 1:
        return Throughput(1, *one_node, 1)
    if fabric_gbps >= 800:
        per_unit = _NODES_PER_STORAGE_UNIT_AT_800
        return Throughput(per_unit, *_STORAGE_GB_S_AT_800[level], round_up(nodes / per_unit))
    units = round_up(nodes / _NODES_PER_STORAGE_UNIT)
    read, write = one_unit if units < 4 else (four_units[0] / 4, four_units[1] / 4)
    return Throughput(_NODES_PER_STORAGE_UNIT, read, write, units)
