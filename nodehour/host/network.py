"""The switches, optics, cables and management nodes round one group of machines."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nodehour.catalog.equipment import Part, Server
from nodehour.catalog.part_index import PartIndex
from nodehour.host.fabric import Fabric
from nodehour.host.racks import Equipment
from nodehour.text.rounding import round_up
from nodehour.text.units import count, figure

USUAL_FABRIC_GBPS = 400
# An allowance for a switch, an appliance or a management server whose own figures are not known.
SMALL_BOX_KW = 0.8
MANAGEMENT_SERVER_UNITS = 2
_USUAL_SWITCH_PORTS = 64
_RAILS_OF_A_NODE = 8
_DGX_INBAND_GBPS = 200
_BASEPOD_NODES = 4
_MANAGERS, _SUPERPOD_SERVERS, _BASEPOD_SERVERS = 4, 4, 5
# For each unit of nodes: a quarter of the published list for four units.
_STORAGE_SWITCHES, _INBAND_SWITCHES, _OUT_OF_BAND_SWITCHES = 4, 2, 2
_SCALED = "scaled from the published 127-node list"


class Ports(NamedTuple):
    """What the network must know of the machines that it joins. The ports and their rates are one machine's."""

    server: Server
    part_index: PartIndex
    machines: int
    machines_fitted: int
    are_known: bool
    orders_adapters: bool
    needs_fabric: bool
    fabric_ports: int
    fabric_gbps: float
    assumed_gbps_per_gpu: float | None  # by the predicted speed
    ethernet_gbps: float
    guest_ports: int  # of other machines, on the same switches
    joins_fabric: bool  # of other machines, and so has no switches of its own


class NetworkPart(NamedTuple):
    kind: str
    quantity: int
    reason: str
    part: Part | None  # None where the catalogue has none, and only the specification is known
    specification: str


@dataclass
class Network:
    ports: Ports
    fabric: Fabric | None = None
    management_servers: int = 0
    parts: list[NetworkPart] = field(default_factory=list)
    equipment: list[Equipment] = field(default_factory=list)

    def add(self, kind: str, quantity: int, reason: str, part: Part | None, specification: str) -> None:
        if quantity:
            self.parts.append(NetworkPart(kind, quantity, reason, part, specification))

    def add_box(self, kind: str, quantity: int, reason: str, part: Part | None, specification: str) -> None:
        """Adds something that takes a place in a rack."""
        self.add(kind, quantity, reason, part, specification)
        watts, height, kg = (part.power_w, part.rack_units, part.weight_kg) if part else (None, None, None)
        role: Literal["Switch", "Management"] = "Switch" if kind.endswith("switch") else "Management"
        name, kw = kind.replace("_of_", "-of-").replace("_band", "-band").replace("_", " "), (watts or 0) / 1_000
        self.equipment.append(Equipment(name, role, quantity, height or 1, kw or SMALL_BOX_KW, kg, not watts))

    def part(self, kind: str, gbps: float) -> Part | None:
        return self.ports.part_index.of_size(kind, gbps, self.ports.server)


def network_for(ports: Ports) -> Network:
    network = Network(ports)
    if not ports.are_known:
        _add_specification(network)
        return network
    if ports.needs_fabric:
        _add_fabric(network)
    if ports.machines_fitted > 1:
        _add_ethernet(network)
    return network


def _add_specification(network: Network) -> None:
    """Adds only a specification, since no switch, optic or cable can be chosen for ports that are not known."""
    ports, reason = network.ports, "One per machine. Its ports are not known, so no part is chosen."
    if ports.needs_fabric:
        rate = f", {figure(ports.assumed_gbps_per_gpu)} Gb/s per GPU" if ports.assumed_gbps_per_gpu else ""
        specification = f"Link between machines to suit their ports, with any switching{rate}"
        network.add("fabric_link", ports.machines, reason, None, specification)
    if ports.machines_fitted > 1:
        network.add("in_band_link", ports.machines_fitted, reason, None, "Ethernet connection to the site's network")


def _add_fabric(network: Network) -> None:
    ports, server, gbps = network.ports, network.ports.server, network.ports.fabric_gbps
    switch = ports.part_index.at_least("fabric_switch", gbps, ports.server)
    switch_ports = (switch and switch.ports) or _USUAL_SWITCH_PORTS
    nodes, rails = ports.machines, ports.fabric_ports
    if server.machines_per_system > 1:  # a rack's trays are cabled as nodes of eight ports
        nodes, rails = round_up(ports.machines_fitted * rails / _RAILS_OF_A_NODE), _RAILS_OF_A_NODE
    speed = f"{figure(gbps)} Gb/s"
    if ports.orders_adapters:
        nic, reason = network.part("fabric_nic", gbps), f"{_links(nodes, rails)}."
        network.add("fabric_nic", nodes * rails, reason, nic, f"{speed} InfiniBand adapter")
    if ports.joins_fabric:
        _add_node_optics(network, nodes, rails, " They join the decode pool's switches.")
        return
    fabric = network.fabric = Fabric(nodes + round_up(ports.guest_ports / rails), rails, switch_ports)

    tiers = ((fabric.leaves, "leaf"), (fabric.spines, "spine"), (fabric.cores, "core"))
    reason = " + ".join(f"{number:,} {tier}" for number, tier in tiers if number)
    reason += (
        "; so few servers need no spine."
        if fabric.is_leaf_only
        else f", for {count(fabric.units, 'unit')} of {fabric.nodes_per_unit} nodes."
    )
    reason += " They also join the prefill pool's machines." * bool(ports.guest_ports)
    specification = f"{switch_ports}-port {speed} InfiniBand switch"
    network.add_box("fabric_switch", fabric.switches, reason, switch, specification)

    reason = "Two links per module" + ("." if fabric.is_leaf_only else ", counting full units.")
    optic = network.part("switch_optic", gbps)
    network.add("switch_optic", fabric.switch_optics, reason, optic, f"Twin-port {speed} module, switch side")
    _add_node_optics(network, nodes, rails)

    runs = (
        (fabric.node_cables, "node to leaf"),
        (fabric.leaf_spine_cables, "leaf to spine"),
        (fabric.spine_core_cables, "spine to core"),
    )
    fibre, reason = network.part("fibre", gbps), " + ".join(f"{number:,} {run}" for number, run in runs if number)
    network.add("fibre", fabric.fibres, f"{reason}.", fibre, f"{speed} fibre")
    copper = network.part("twin_copper", gbps)
    network.add(
        "copper", fabric.twin_copper_cables, "Between the two leaves.", copper, f"Twin-port {speed} copper cable"
    )
    if fabric.is_leaf_only:
        network.management_servers = _BASEPOD_SERVERS if fabric.nodes >= _BASEPOD_NODES else 1
        return
    network.management_servers = _SUPERPOD_SERVERS
    network.add("manager_fibre", fabric.manager_cables, "For the fabric manager.", fibre, f"{speed} fibre")
    network.add_box("fabric_manager", _MANAGERS, "As in the published list.", None, "UFM fabric manager appliance")
    storage_switch = ports.part_index.at_least("fabric_switch", USUAL_FABRIC_GBPS, ports.server)
    reason = (
        f"Storage fabric: {_STORAGE_SWITCHES} per unit, {_SCALED}. Its optics and cables depend on the storage chosen."
    )
    network.add_box("storage_switch", _STORAGE_SWITCHES * fabric.units, reason, storage_switch, "InfiniBand switch")


def _links(nodes: int, rails: int) -> str:
    return f"{count(nodes, 'node')} × {count(rails, 'port')}"


def _add_node_optics(network: Network, nodes: int, rails: int, remark: str = "") -> None:
    gbps, kind, optics, reason = network.ports.fabric_gbps, "node_optic", nodes * rails, _links(nodes, rails)
    if network.ports.server.twin_port_optics:
        kind, optics, reason = "twin_node_optic", nodes * round_up(rails / 2), f"{reason}, two per module"
    specification = f"{figure(gbps)} Gb/s module, server side"
    network.add("node_optic", optics, f"{reason}.{remark}", network.part(kind, gbps), specification)


def _add_ethernet(network: Network) -> None:
    """Adds two links from each machine to a pair of switches, and one from its management controller."""
    ports, fabric, gbps = network.ports, network.fabric, network.ports.ethernet_gbps
    machines, units = ports.machines_fitted, fabric.units if fabric and not fabric.is_leaf_only else 0
    for kind, speed, least, per_unit, purpose in (
        ("in_band_switch", gbps, 2, _INBAND_SWITCHES, "API, management and data traffic"),
        ("out_of_band_switch", 1, 1, _OUT_OF_BAND_SWITCHES, "Management controllers"),
    ):
        switch = ports.part_index.at_least("ethernet_switch", speed, ports.server)
        by_ports = least * round_up(machines / ((switch and switch.ports) or _USUAL_SWITCH_PORTS))
        rule = (
            f"{per_unit} per unit, {_SCALED}" if per_unit * units >= by_ports else f"{count(least, 'port')} per machine"
        )
        specification = f"{figure(speed)} Gb/s Ethernet switch"
        network.add_box(kind, max(by_ports, per_unit * units), f"{purpose}: {rule}.", switch, specification)
    cable_gbps = _DGX_INBAND_GBPS if fabric and ports.server.twin_port_optics else gbps
    cable, specification = network.part("ethernet_cable", cable_gbps), f"{figure(cable_gbps)} Gb/s Ethernet cable"
    network.add("in_band_cable", 2 * machines, "Two per machine.", cable, specification)
    network.add("out_of_band_cable", machines, "One per machine.", None, "Cat 6 patch cable")
