"""The host's lines, from the finished arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass

from nodehour.host.budgets import Budgets
from nodehour.host.fabric import Fabric
from nodehour.host.fitting import SOLD_GB
from nodehour.host.hosted import Hosted
from nodehour.host.pool import UNLISTED
from nodehour.host.racks import Equipment, room_for
from nodehour.host.report import rules
from nodehour.host.site import Site
from nodehour.result.rules import Operand, Rule, summed
from nodehour.result.summary import Basis, Fix, State
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.host import Machines
from nodehour.text.rounding import round_up

_API_INPUTS = ("port_gbps", "bytes_per_token", "payload_bytes", "arrival_window_s")
_SHARED_INPUTS = ("startup_limit_s", "read_gb_per_s", "transfer_gb_per_s", "init_s", "rack_kw", "rack_units", "pue")


@dataclass(frozen=True)
class Section:
    """One workload's part of the sheet. Where there are several, keys and words say which is meant."""

    sheet: Worksheet
    hosted: Hosted
    is_alone: bool

    def key(self, plain: str) -> str:
        prefix = self.hosted.prefix
        return plain.replace(".", ".training.", 1) if prefix == "host.training" else prefix.removesuffix("host") + plain

    def named(self, text: str) -> str:
        return text if self.is_alone else f"{self.hosted.pool.demand.title}: {text}"

    def label(self, plain: str) -> str:
        return self.named(plain if self.is_alone or plain[1].isupper() else plain[0].lower() + plain[1:])

    def add(self, rule: Rule, value: float, basis: Basis = "calculated", /, **operands: Operand) -> None:
        self.sheet.add(
            rule._replace(key=self.key(rule.key), label=self.label(rule.label)), value, basis, "", **operands
        )

    def find(self, code: str, state: State, text: str, advice: str = "", *candidates: Fix) -> None:
        code = "training." * (self.hosted.prefix == "host.training") + code
        whose = "" if self.is_alone else f"{self.hosted.pool.demand.title} machines"
        self.sheet.find(code, state, self.named(text), advice, *(fix._replace(whose=whose) for fix in candidates))

    def ask(self, name: str, text: str) -> None:
        self.sheet.ask(f"{self.hosted.path}.{name}", self.named(text))


def add_inputs(sheet: Worksheet, site: Site) -> None:
    host, workloads = site.host, {pool.demand.workload for pool in site.pools}
    if "serving" in workloads:
        sheet.echo(host, *_API_INPUTS, "tokeniser_tokens_per_s" if host.tokeniser_tokens_per_s else "tokeniser")
        sheet.echo(host, "queued_kv", *(["queued_requests"] if host.queued_kv else []))
    sheet.echo(host, *_SHARED_INPUTS, "spares", *(["storage_level"] if "training" in workloads else []))
    if site.stack.programs:
        sheet.assume("host.software", "Software", "; ".join(each.name for each in site.stack.programs), "", "stated")
    if site.stack.logical_cpus:
        sheet.echo(host, "smt")
    sheet.echo(host, "software_cpus", "software_ram_gb")


def add_server(section: Section) -> None:
    pool, sheet = section.hosted.pool, section.sheet
    server = pool.server
    if server.id != UNLISTED:
        basis = pool.inputs.basis("server")
        sheet.assume(section.key("host.server"), section.label("Server"), server.full_name, "", basis, server.source)
    for name in Machines.model_fields:
        if name != "server" and (value := getattr(pool.inputs, name)):
            field = field_spec(Machines, name)
            sheet.assume(section.key(f"host.{name}"), section.label(field.label), value, field.unit, "stated")
    for name, label, value, unit in (
        ("server_gpus", "Most GPUs a machine", pool.most_gpus, "GPUs"),
        ("server_kw", "Power a server", server.power_kw, "kW"),
    ):
        if value and server.id != UNLISTED:
            basis = "stated" if server.own else "default"
            sheet.look_up(section.key(f"host.{name}"), section.label(label), value, unit, server.source, basis)


def budget_operands(budgets: Budgets) -> dict[str, Operand]:
    host = budgets.host
    return {
        "replicas": budgets.replicas,
        "gpus": budgets.gpus,
        "users": budgets.users,
        "weights": budgets.weights_gb,
        "offload": budgets.offload_gb,
        "gpu_load": budgets.gpu_load_gb,
        "queued": budgets.ram_parts_gb["Queued KV"],
        "software_ram": budgets.stack.ram_gb,
        "software_disk": budgets.stack.storage_gb,
        "logical_cpus": budgets.stack.logical_cpus,
        "smt": host.smt,
        "tokenising": budgets.tokenising_tokens_per_s,
        "rate": budgets.tokens_per_s_per_core,
        "width": host.bytes_per_token,
        "payload": host.payload_bytes,
        "window": host.arrival_window_s,
        "inbound": budgets.network_in_gbps,
        "outbound": budgets.network_out_gbps,
        "read": host.read_gb_per_s,
        "transfer": host.transfer_gb_per_s,
        "init": host.init_s,
    }


def add_budgets(section: Section) -> None:
    pool = section.hosted.pool
    budgets, demand, placement, host = pool.budgets, pool.demand, pool.placement, pool.budgets.host
    operands = {
        "all_replicas": placement.replicas,
        "each": placement.gpus_per_replica,
        "per_machine": placement.gpus_per_machine,
        "spare": demand.spare_replicas or 0,
        "machines": budgets.machines,
        "all_users": demand.users,
        "users_each": demand.users_per_replica,
        "requests": budgets.queues[0][0],
        "kv": demand.kv_gb_per_request,
        "prompt": demand.prompt_tokens,
        "speed": demand.user_tokens_per_s,
        **budget_operands(budgets),
    }
    serves = demand.workload == "serving"
    packed = rules.MACHINES_SPANNED if placement.spans_machines else rules.MACHINES
    for rule, value, applies in (
        (
            rules.MACHINES_SPREAD if demand.is_spread else packed,
            pool.machines,
            not pool.inputs.machines,
        ),
        (rules.REPLICAS, budgets.replicas, serves),
        (rules.GPUS, budgets.gpus, True),
        (rules.USERS, budgets.users, serves),
        (rules.QUEUED_KV, budgets.ram_parts_gb["Queued KV"], serves and host.queued_kv),
        (rules.RAM_UNIFIED if pool.chip.unified_memory else rules.RAM, budgets.ram_gb, True),
        (rules.CORES, budgets.cores, True),
        (rules.TOKENISING, budgets.tokenising_tokens_per_s, serves),
        (rules.TOKENISING_CORES, budgets.tokenising_cores, serves),
        (rules.STORAGE, budgets.storage_gb, True),
        (rules.NETWORK_IN, budgets.network_in_gbps, serves),
        (rules.NETWORK_OUT, budgets.network_out_gbps, serves),
        (rules.NETWORK, budgets.network_gbps, serves),
        (rules.STARTUP_OVERLAPPED, budgets.startup_overlapped_s, True),
        (rules.STARTUP_SERIAL, budgets.startup_serial_s, True),
    ):
        if applies:
            section.add(rule, value, **operands)


def add_fitting(section: Section, site: Site) -> None:
    pool, host = section.hosted.pool, site.host
    ram, cpus, server = pool.ram, pool.cpus, pool.server
    if ram.amount and ram.size and not ram.stated:
        section.add(rules.RAM_FITTED, ram.amount, _basis(ram.is_known), sold=ram.amount / SOLD_GB)
    if cpus.amount and not cpus.stated:
        section.add(rules.CORES_FITTED, cpus.amount, _basis(cpus.is_known), sockets=cpus.count, cores_each=cpus.size)
    if servers := site.servers_of(pool):
        if servers.estimated:
            fitted, watts = pool.gpus_fitted_per_machine, pool.chip.power_w or 0
            section.add(
                rules.SERVER_KW, servers.kw, "to_confirm", trays=server.machines_per_system, fitted=fitted, watts=watts
            )
        section.add(
            rules.PER_RACK,
            _per_rack(servers, site),
            _basis(not servers.estimated),
            rack_kw=host.rack_kw,
            kw=servers.kw,
            rack_units=host.rack_units,
            height=servers.rack_units,
        )


def add_fabric(section: Section, site: Site) -> None:
    pool = section.hosted.pool
    if fabric := section.hosted.network.fabric:
        _add_switches(section, fabric)
    if pool.demand.workload == "training":
        storage = site.storage(pool)
        for rule, rate in (
            (rules.STORAGE_READ, storage.read_gb_s_per_unit),
            (rules.STORAGE_WRITE, storage.write_gb_s_per_unit),
        ):
            section.add(rule, storage.units * rate, nodes=pool.machines, per_unit=storage.nodes_per_unit, rate=rate)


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
    if site.serves_several and len(site.pools) > 1:
        for rule, counts in (
            (rules.ALL_MACHINES, [pool.machines for pool in site.pools]),
            (rules.ALL_GPUS, [pool.gpus_fitted for pool in site.pools]),
        ):
            sheet.add(rule, sum(counts), each=summed(counts))
    if not site.equipment:
        return
    servers = [each for each in site.equipment if each.role == "Server"]
    others = [each for each in site.equipment if each.role != "Server"]
    power_basis = _basis(not any(each.estimated for each in site.equipment))

    def add_sum(rule: Rule, figure: Callable[[Equipment], float], basis: Basis) -> None:
        first, rest = (sum(each.count * figure(each) for each in group) for group in (servers, others))
        sheet.add(rule, first + rest, basis, servers=first, others=rest)

    of_servers = sum(racks.count for racks in site.racks if racks.contents[0].role == "Server")
    sheet.add(rules.RACKS, site.rack_count, power_basis, servers=of_servers, others=site.rack_count - of_servers)
    add_sum(rules.RACK_UNITS, lambda each: each.rack_units, _basis(all(pool.server.rack_units for pool in site.pools)))
    servers_kw = sum(each.count * each.kw for each in servers)
    sheet.add(rules.POWER, site.kw, power_basis, servers=servers_kw, others=site.kw - servers_kw)
    sheet.add(rules.FACILITY_POWER, site.kw * site.host.pue, power_basis, power=site.kw, pue=site.host.pue)
    if all(each.kg for each in servers):
        add_sum(rules.WEIGHT, lambda each: each.kg or 0, _basis(all(each.kg for each in others)))


def _per_rack(servers: Equipment, site: Site) -> int:
    return max(1, room_for(servers, site.host.rack_kw, site.host.rack_units))


def _basis(is_known: bool) -> Basis:
    return "calculated" if is_known else "to_confirm"
