"""What bears on the host's state over all its machines: the software, the racks and the user's changes to the bill."""

from nodehour.catalog.equipment import Software
from nodehour.host.group import MachineGroup
from nodehour.host.report.remedies import other_editions, other_servers, stating, without_edition, without_program
from nodehour.host.shortfalls import program_shortfalls, rack_shortfalls
from nodehour.host.site import Site
from nodehour.result.bill import Bom
from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.host import Machines
from nodehour.text.rounding import round_up, within
from nodehour.text.units import count, show


def check_software(sheet: Worksheet, site: Site) -> None:
    host, stack = site.host, site.stack
    for second, first in stack.passed_over:
        text = f"{second.name} is another edition of {first.name}, so it is not counted."
        sheet.find("software_twice", "conditional", text, "Keep one of them.", without_edition(site, second))
    for program in stack.programs:
        _check_program(sheet, program, site)
    unsized = [program.name for program in stack.programs if program.unpublished]
    if unsized and (host.software_cpus is None or host.software_ram_gb is None):
        names = " and ".join(unsized)
        text = f"No CPU or RAM minimum is published for {names}."
        sheet.find("software_unsized", "conditional", text, "State the further CPUs and RAM to reserve.")
        sheet.ask("host.software_ram_gb", f"How many logical CPUs and how much RAM should be kept for {names}?")
    for group in site.groups:
        if not _has_a_spare_bay(group):
            text = f"{group.server.name} has no bay left for the storage software's data drive."
            storing = next(program for program in stack.programs if program.data_disks)
            fixes = [
                *other_servers(group, _has_a_spare_bay),
                *other_editions(site, storing, lambda edition: not edition.data_disks),
            ]
            advice = "Choose a server with more bays, or external storage."
            sheet.find("bays_short", "insufficient", text, advice, *fixes)


def _has_a_spare_bay(group: MachineGroup) -> bool:
    return not group.server.nvme_bays or group.server.nvme_bays > group.budgets.stack.data_disks


def _check_program(sheet: Worksheet, program: Software, site: Site) -> None:
    machines, name, first = site.machines, program.name, site.groups[0]
    lacks = {each.resource for each in program_shortfalls(program, site)}
    if "software_nodes" in lacks:
        text = f"{name} needs {program.min_nodes} nodes, and the deal has {machines}."
        lacking_nodes = program.min_nodes - machines
        whose = f" for {first.title}" * (len(site.groups) > 1)
        said = f"Add {count(lacking_nodes, 'machine')}{whose}."
        fix = stating(first, said, machines=first.machines + lacking_nodes)
        sheet.find("nodes_short", "insufficient", text, "Add machines, or choose an edition for fewer.", fix)
    if program.max_nodes and "software_limit" in lacks:
        text = f"{name} is for up to {count(program.max_nodes, 'machine')}, and the deal has {machines:,}."
        larger = other_editions(site, program, lambda edition: machines <= (edition.max_nodes or machines))
        advice = "Choose a larger edition."
        sheet.find("nodes_over_limit", "insufficient", text, advice, *larger, without_program(site, program))
    if program.condition:
        sheet.find("software_condition", "conditional", f"{name}: {program.condition}", "Confirm this.")
    if "software_chip" in lacks:
        text = f"{name} is for {program.chip_vendor} GPUs, and the deal has none."
        advice = "Remove it, or change the chip."
        sheet.find("software_wrong_chip", "insufficient", text, advice, without_program(site, program))
    if "licence" in lacks:
        lacking = [group for group in site.groups if group.runs(program) and not group.comes_with(program)]
        text = f"No NVIDIA AI Enterprise licence comes with {lacking[0].chip.name}."
        paid = other_editions(site, program, lambda edition: edition.metric != "included")
        sheet.find("licence_not_included", "insufficient", text, "Choose the paid edition.", *paid)


def check_site(sheet: Worksheet, site: Site) -> None:
    host = site.host
    if not host.stated("rack_kw"):
        sheet.ask("host.rack_kw", "How many kW can the site feed and cool in one rack?")
    for each in site.equipment:
        if each.role != "Server" and any(rack_shortfalls(each, host)):
            text = f"One {each.name} takes {show(each.kw, 'kW')} and {each.rack_units}U, more than a rack has."
            fix = Fix(f"Provide racks of {each.rack_units}U.", {"host.rack_units": each.rack_units})
            if each.rack_units <= host.rack_units:
                fix = Fix(f"Provide {round_up(each.kw):,} kW per rack.", {"host.rack_kw": round_up(each.kw)})
            elif not within(each.kw, host.rack_kw):
                said = f"Provide racks of {each.rack_units}U and {round_up(each.kw):,} kW."
                fix = Fix(said, {**fix.changes, "host.rack_kw": round_up(each.kw)})
            sheet.find("rack_too_small", "insufficient", text, "Provide racks with more power or height.", fix)
    used = {group.request.stated.path for group in site.groups}
    if host.training and "host.training" not in used:
        sheet.remark("unused_inputs", "Training machines are described, but there is no training run to put on them.")
    if "host" not in used and (unused := [name for name in Machines.model_fields if host.stated(name)]):
        sheet.remark("unused_inputs", f"The training machines are described apart, so {', '.join(unused)} is not used.")


def check_bom(sheet: Worksheet, site: Site, bom: Bom) -> None:
    for row in bom.rows:
        # Racks, storage and spares may be the site's own affair; a server or its parts may not.
        if row.quantity < (row.sized_quantity or 0) and row.kind not in ("rack", "storage", "spare", "management_node"):
            text = f"The bill orders {row.quantity:,} of {row.description}, and sizing gives {row.sized_quantity:,}."
            place = [override.row for override in site.host.overrides].index(row.id)
            said = f"Order {row.sized_quantity:,}, unless the rest is already there."
            fix = Fix(said, {f"host.overrides.{place}.quantity": None})
            sheet.find("quantity_below_sized", "conditional", text, "Confirm that the rest is already there.", fix)
    if not site.equipment and (uncounted := [each for each in site.host.extra_rows if each.per == "rack"]):
        text = (
            f"Racks are not counted, so the bill orders nothing for {count(len(uncounted), 'row')} added for each rack."
        )
        sheet.find("racks_uncounted", "conditional", text, "State the quantity for the deal, or the server's power.")
    ids = {row.id for row in bom.rows}
    if waiting := sum(override.row not in ids for override in site.host.overrides):
        text = f"{count(waiting, 'changed row')} no longer in the bill: kept, in case the same part returns."
        sheet.remark("overrides_waiting", text)
