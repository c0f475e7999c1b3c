"""The proposal's charts, drawn as SVG."""

import json
import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nodehour.charts.chart import Chart
from nodehour.charts.deal import total_cost_charts, ways_to_pay_charts
from nodehour.charts.host import budget_charts, rack_charts, ram_charts
from nodehour.charts.serving import serving_charts
from nodehour.charts.training import training_charts
from nodehour.export.fonts import text_family
from nodehour.proposal.total_cost import CHART
from nodehour.result.summary import Sheet, Summary, part_of

_LOG = logging.getLogger(__name__)
_DRAW_CHARTS = Path(__file__).with_name("draw_charts.py")
_CHARTS = {"training": training_charts, "serving": serving_charts, "deal": ways_to_pay_charts}
_HALF_WIDTH, _FULL_WIDTH = 380, 780  # in the charts' own pixels
_RACKS_IN_HALF_WIDTH = 2


def drawn_charts(summary: Summary, names: Sequence[str]) -> dict[str, list[dict[str, Any]]] | None:
    """Returns the charts under each name, or None if the JavaScript engine stops, as under a limit on address space."""
    by_sheet = {name: _charts_of(name, summary.sheets["deal" if name == CHART else name]) for name in names}
    charts = [chart for each in by_sheet.values() for chart in each]
    specs = json.dumps([chart.pop("spec") for chart in charts]).encode()
    drawn = subprocess.run([sys.executable, "-P", _DRAW_CHARTS], input=specs, capture_output=True)
    if drawn.returncode:
        _LOG.warning("The proposal has no charts, because the program that draws them stopped. Is `ulimit -v` set?")
        return None
    for chart, svg in zip(charts, json.loads(drawn.stdout), strict=True):
        chart["svg"] = svg
    return by_sheet


def _charts_of(name: str, sheet: Sheet) -> list[dict[str, Any]]:
    if name == CHART:
        return [_placed(chart, wide=True) for chart in total_cost_charts(sheet)]
    if name != "host":
        charts = _CHARTS[part_of(name)](sheet) if part_of(name) in _CHARTS else []
        return [_placed(chart, wide=_has_legend(chart.spec)) for chart in charts]
    placed = [_placed(chart, wide=False) for chart in (*budget_charts(sheet), *ram_charts(sheet))]
    for racks in rack_charts(sheet):
        placed.append(_placed(racks, wide=len({row["rack"] for row in racks.rows}) > _RACKS_IN_HALF_WIDTH))
    return placed


def _placed(chart: Chart, *, wide: bool) -> dict[str, Any]:
    return {"title": chart.title, "wide": wide, "spec": _spec(chart, _FULL_WIDTH if wide else _HALF_WIDTH)}


def _has_legend(spec: Any) -> bool:
    """Returns whether any layer has a legend. Such a chart needs the page's whole width."""
    if isinstance(spec, dict):
        return bool(spec.get("legend")) or any(map(_has_legend, spec.values()))
    return isinstance(spec, list) and any(map(_has_legend, spec))


def _spec(chart: Chart, width: int) -> str:
    quiet = {"labelColor": "#475569", "titleColor": "#475569", "labelFontSize": 11, "titleFontWeight": "normal"}
    spec = {
        **chart.spec,
        "data": {"values": chart.data},
        "width": width,
        "height": chart.height,
        "autosize": {"type": "fit", "contains": "padding"},
        "config": {
            "font": f"{text_family()}, sans-serif",
            "view": {"stroke": None},
            "axis": {**quiet, "gridColor": "#E8EDF3", "domainColor": "#CBD5E1", "tickColor": "#CBD5E1"},
            "legend": quiet,
        },
    }
    return json.dumps(spec, default=str)
