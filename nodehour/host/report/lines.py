"""The host's lines, from the finished arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from nodehour.host.fabric import Fabric
from nodehour.host.fitting import SOLD_GB
from nodehour.host.group import UNLISTED, MachineGroup
from nodehour.host.racks import Equipment
from nodehour.host.report import rules
from nodehour.host.shortfalls import group_shortfalls
from nodehour.host.site import Site
from nodehour.result.rules import Operand, Rule, summed
from nodehour.result.summary import Basis, Fix, State
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.host import Machines
from nodehour.text.rounding import round_up
from nodehour.workload import Resource, Shortfall

_API_INPUTS = ("port_gbps", "bytes_per_token", "payload_bytes", "arrival_window_s")
_SHARED_INPUTS = ("startup_limit_s", "read_gb_per_s", "transfer_gb_per_s", "init_s", "rack_kw", "rack_units", "pue")


@dataclass(frozen=True)
class Section:
    """One group of machines' part of the sheet. Where there are several, keys and words say which is meant."""

    sheet: Worksheet
    group: MachineGroup
    is_alone: bool
    said_of_servers: set[str]  # by any section of the sheet

    @cached_property
    def lacks(self) -> dict[Resource, Shortfall]:
        return {each.resource: each for each in group_shortfalls(self.group)}

    def key(self, plain: str) -> str:
        return line_key(self.group, plain)

    def named(self, text: str) -> str:
        return text if self.is_alone else f"{self.group.title}: {text}"

    def label(self, plain: str) -> str:
        return self.named(plain if self.is_alone or plain[1].isupper() else plain[0].lower() + plain[1:])

    def add(self, rule: Rule, value: float, basis: Basis = "calculated", /, **operands: Operand) -> None:
        self.sheet.add(
            rule._replace(key=self.key(rule.key), label=self.label(rule.label)), value, basis, "", **operands
        )

    def find(self, code: str, state: State, text: str, advice: str = "", *candidates: Fix) -> None:
        code = self.group.request.stated.section + code
        whose = "" if self.is_alone else f"{self.group.title} machines"
        self.sheet.find(code, state, self.named(text), advice, *(fix._replace(whose=whose) for fix in candidates))

    def find_of_server(self, code: str, state: State, text: str, advice: str = "", *candidates: Fix) -> None:
        """Records what holds of the server whatever it runs, once however many groups have that server."""
        if text not in self.said_of_servers:
            self.said_of_servers.add(text)
            self.sheet.find(self.group.request.stated.section + code, state, text, advice, *candidates)

    def ask(self, name: str, text: str) -> None:
        self.sheet.ask(f"{self.group.request.stated.path}.{name}", self.named(text))


def line_key(group: MachineGroup, plain: str) -> str:
    """Returns the key that a line such as `host.machines` has for these machines."""
    stated = group.request.stated
    return stated.workload.key(plain.replace(".", f".{stated.section}", 1), group.main_pool.name)


def add_inputs(sheet: Worksheet, site: Site) -> None:
    host, has_job = site.host, any(group.shared_storage for group in site.groups)
    if any(group.serves for group in site.groups):
        sheet.echo(host, *_API_INPUTS, "tokeniser_tokens_per_s" if host.tokeniser_tokens_per_s else "tokeniser")
        sheet.echo(host, "queued_kv", *(["queued_requests"] if host.queued_kv else []))
    sheet.echo(host, *_SHARED_INPUTS, "spares", *(["storage_level"] if has_job else []))
    if site.stack.programs:
        sheet.assume("host.software", "Software", "; ".join(each.name for each in site.stack.programs), "", "stated")
    if site.stack.logical_cpus:
        sheet.echo(host, "smt")
    sheet.echo(host, "software_cpus", "software_ram_gb")


def add_server(section: Section) -> None:
    group, sheet = section.group, section.sheet
    server = group.server
    if server.id != UNLISTED:
        basis = group.inputs.basis("server")
        sheet.assume(section.key("host.server"), section.label("Server"), server.full_name, "", basis, server.source)
    for name in Machines.model_fields:
        if name != "server" and (value := getattr(group.inputs, name)):
            field = field_spec(Machines, name)
            sheet.assume(section.key(f"host.{name}"), section.label(field.label), value, field.unit, "stated")
    for name, label, value, unit in (
        ("server_gpus", "Most GPUs per machine", group.most_gpus, "GPUs"),
        ("server_kw", "Power per server", server.power_kw, "kW"),
    ):
        if value and server.id != UNLISTED:
            basis = "stated" if server.own else "default"
            sheet.look_up(section.key(f"host.{name}"), section.label(label), value, unit, server.source, basis)


def add_fitting(section: Section) -> None:
    group, host = section.group, section.group.host
    ram, cpus, server = group.ram, group.cpus, group.server
    if ram.amount and ram.size and not ram.stated:
        section.add(rules.RAM_FITTED, ram.amount, _basis(ram.is_known), sold=ram.amount / SOLD_GB)
    if cpus.amount and not cpus.stated:
        section.add(rules.CORES_FITTED, cpus.amount, _basis(cpus.is_known), sockets=cpus.count, cores_each=cpus.size)
    if servers := group.servers:
        if servers.estimated:
            fitted, watts = group.gpus_fitted_per_machine, group.chip.power_w or 0
            section.add(
                rules.SERVER_KW, servers.kw, "to_confirm", trays=server.machines_per_system, fitted=fitted, watts=watts
            )
        section.add(
            rules.PER_RACK,
            group.servers_per_rack or 1,
            _basis(not servers.estimated),
            rack_kw=host.rack_kw,
            kw=servers.kw,
            rack_units=host.rack_units,
            height=servers.rack_units,
        )


def add_fabric(section: Section) -> None:
    group = section.group
    if fabric := section.group.network.fabric:
        _add_switches(section, fabric)
    if storage := group.shared_storage:
        for rule, rate in (
            (rules.STORAGE_READ, storage.read_gb_s_per_unit),
            (rules.STORAGE_WRITE, storage.write_gb_s_per_unit),
        ):
            section.add(rule, storage.units * rate, nodes=group.machines, per_unit=storage.nodes_per_unit, rate=rate)


def _add_switches(section: Section, fabric: Fabric) -> None:
    per_unit = fabric.nodes_per_unit
    choices = [
        *(2**power for power in range(per_unit.bit_length()) if 2**power < per_unit),
        round_up(fabric.switch_ports / 2),
    ]
    operands: dict[str, Operand] = {
        "nodes": fabric.nodes,
        "rails": fabric.rails,
        "per_unit": per_unit,
        "leaves": fabric.leaves,
        "manager": fabric.manager_cables,
        "choices": ", ".join(map(str, choices)),
    }
    for rule, value in (
        (rules.LEAVES_ALONE if fabric.is_leaf_only else rules.LEAVES, fabric.leaves),
        (rules.SPINES_UNDER_CORE if fabric.has_core else rules.SPINES, fabric.spines),
        (rules.CORE_SWITCHES, fabric.cores),
        (rules.NODE_CABLES, fabric.node_cables + fabric.manager_cables),
        (rules.UPLINKS, fabric.leaf_spine_cables),
    ):
        if value:
            section.add(rule, value, _basis(fabric.is_published), **operands)


def add_site(sheet: Worksheet, site: Site) -> None:
    if site.serves_several and len(site.groups) > 1:
        for rule, counts in (
            (rules.ALL_MACHINES, [group.machines for group in site.groups]),
            (rules.ALL_GPUS, [group.gpus_fitted for group in site.groups]),
        ):
            sheet.add(rule, sum(counts), each=summed(counts))
    if not site.footprint:
        return
    all_racks, kw, is_estimated = site.footprint
    servers = [each for each in site.equipment if each.role == "Server"]
    others = [each for each in site.equipment if each.role != "Server"]
    power_basis = _basis(not is_estimated)

    def add_sum(rule: Rule, figure: Callable[[Equipment], float], basis: Basis) -> None:
        first, rest = (sum(each.count * figure(each) for each in group) for group in (servers, others))
        sheet.add(rule, first + rest, basis, servers=first, others=rest)

    of_servers = sum(racks.count for racks in site.racks if racks.contents[0].role == "Server")
    sheet.add(rules.RACKS, all_racks, power_basis, servers=of_servers, others=all_racks - of_servers)
    add_sum(
        rules.RACK_UNITS, lambda each: each.rack_units, _basis(all(group.server.rack_units for group in site.groups))
    )
    servers_kw = sum(each.count * each.kw for each in servers)
    sheet.add(rules.POWER, kw, power_basis, servers=servers_kw, others=kw - servers_kw)
    sheet.add(rules.FACILITY_POWER, kw * site.host.pue, power_basis, power=kw, pue=site.host.pue)
    if all(each.kg for each in servers):
        add_sum(rules.WEIGHT, lambda each: each.kg or 0, _basis(all(each.kg for each in others)))


def _basis(is_known: bool) -> Basis:
    return "calculated" if is_known else "to_confirm"
