"""Size the machines behind the deal, and list their parts."""

from collections.abc import Callable
from functools import partial

from nodehour.ui.host import bom_panel, inputs, panels
from nodehour.ui.kit import answer, folds, uploads, widgets
from nodehour.ui.kit.hardware import chip_picker
from nodehour.ui.shell.frame import sizing_page

sheet, left, right = sizing_page("host")

with right:
    answer.headline(sheet, "host")

with left:
    workload = inputs.workload_picker()
    chip_picker(workload)
    inputs.machines(sheet, workload)
    inputs.software()
    widgets.inputs("host", "rack_kw")
    inputs.further(sheet, workload)
    folds.section("Your catalogue and prices", uploads.catalogue_files)

with right:
    if sheet.tables:
        in_view = inputs.pool_in_view(sheet, workload)["workloads"][0]
        topics: dict[str, Callable[[], object]] = {
            "Budgets": partial(panels.budgets, sheet, in_view),
            "Servers": partial(panels.servers, sheet, in_view),
            "Software": partial(panels.software, sheet),
            "Bill of materials": bom_panel.bill,
            "Racks": partial(panels.racks, sheet),
        }
        folds.tabs("host panel", topics)
    answer.questions_and_working(sheet)
