"""What bears on the state of one group's compute fabric."""

from nodehour.host.group import MachineGroup
from nodehour.host.network import USUAL_FABRIC_GBPS
from nodehour.host.report.findings import named
from nodehour.host.report.lines import Section
from nodehour.host.report.remedies import other_servers, sized_afresh
from nodehour.result.summary import Fix
from nodehour.text.units import show


def check_fabric(section: Section) -> None:
    group, fabric = section.group, section.group.network.fabric
    if group.needs_fabric and not group.has_known_ports:
        text = f"The ports of {named(group)} are not known, so the link between machines is only specified."
        section.find(
            "fabric_ports_unknown", "conditional", text, "Confirm the link with the vendor, or describe the server."
        )
    if fabric or group.joins_fabric:
        _check_rate(section)
    if group.joins_fabric:
        text = "These machines join the decode pool's switches, whose kind and rate follow the decode machines."
        section.find("fabric_joined", "conditional", text, "Confirm that both kinds of port suit those switches.")
    if fabric is None:
        return
    server = group.server
    if server.fabric_ports is None:
        text = f"The catalogue does not know the fabric ports of {named(group)}; the bill counts one for each GPU."
        section.find("fabric_ports_unknown", "conditional", text, "Confirm that the adapters fit beside the GPUs.")
    if group.chip.vendor not in ("", "NVIDIA"):
        text = "The fabric follows NVIDIA's InfiniBand design."
        section.find("fabric_design", "conditional", text, f"Confirm it against {group.chip.vendor}'s own.")
    if "fabric_ports" in section.lacks:
        text = f"Three tiers of {fabric.switch_ports}-port switches cannot join {fabric.node_cables:,} ports."
        fixes = [*other_servers(section.group, _has_a_fabric_design), *sized_afresh(section.group)]
        advice = "Split the cluster, or have the fabric designed for it."
        section.find("fabric_too_large", "insufficient", text, advice, *fixes)
    elif not fabric.is_published:
        text = "No counts are published for a fabric of this size and shape; these follow the same rules."
        section.find("fabric_unpublished", "feasible", text)
    if not fabric.is_leaf_only and not fabric.manager_cables:
        text = "Every unit is full, which leaves no port for the fabric manager."
        section.find("no_manager_port", "feasible", text, "The reference design gives it one node's place.")


def _has_a_fabric_design(group: MachineGroup) -> bool:
    fabric = group.network.fabric
    return fabric is not None and fabric.node_cables <= fabric.most_node_cables


def _check_rate(section: Section) -> None:
    group = section.group
    if group.fabric_is_slow:
        billed, assumed = show(group.fabric_gbps_per_gpu, "Gb/s"), show(group.main_pool.network_gbps or 0, "Gb/s")
        text = f"The predicted speed assumes {assumed} per GPU between machines, and the bill's fabric gives {billed}."
        field, page = group.main_pool.network_field, group.main_pool.workload.kind.capitalize()
        advice = f"State the fabric's speed under {page}" if field else "Keep each TP group in one machine"
        fixes = [Fix(f"State {billed} per GPU under {page}.", {field: group.fabric_gbps_per_gpu})] if field else []
        fixes += other_servers(section.group, lambda other: other.has_known_ports and not other.fabric_is_slow)
        section.find("fabric_slower", "conditional", text, f"{advice}, or choose a server with faster ports.", *fixes)
    if group.server.fabric_gbps is None and group.fabric_gbps > USUAL_FABRIC_GBPS:
        rate = show(group.fabric_gbps, "Gb/s")
        text = f"The bill follows the prediction with {rate} adapters, which {named(group)} is not known to take."
        section.find("fabric_rate_unknown", "conditional", text, f"Confirm that its slots carry {rate}.")
