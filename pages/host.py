"""Size the machines behind the deal, and list their parts."""

from collections.abc import Callable
from functools import partial

from nodehour.ui import answer, bom_panel, host_inputs, host_panels, uploads, widgets
from nodehour.ui.frame import sizing_page
from nodehour.ui.hardware import chip_picker

sheet, left, right = sizing_page("host")

with right:
    answer.headline(sheet, "host")

with left:
    workload = host_inputs.workload_picker()
    chip_picker(workload)
    host_inputs.machines(sheet, workload)
    host_inputs.software()
    widgets.inputs("host", "rack_kw", "pue")
    host_inputs.further(sheet, workload)
    widgets.section("Your catalogue and prices", uploads.catalogue_files)

with right:
    if sheet.tables:
        in_view = host_inputs.pool_in_view(sheet, workload)["workloads"][0]
        panels: dict[str, Callable[[], object]] = {
            "Budgets": partial(host_panels.budgets, sheet, in_view),
            "Servers": partial(host_panels.servers, sheet, in_view),
            "Software": partial(host_panels.software, sheet),
            "Bill of materials": bom_panel.bill,
            "Racks": partial(host_panels.racks, sheet),
        }
        widgets.tabs("host panel", panels)
    answer.questions_and_working(sheet)
