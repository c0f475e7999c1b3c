"""The cluster's charts."""

from typing import Any

import altair as alt

from nodehour.charts.bars import named_bars
from nodehour.charts.chart import Chart, bars_height, built_once, rows_of
from nodehour.charts.colours import ANSWER, OTHER, SHORT, colour
from nodehour.charts.marks import below_unless_at_foot, label, limit_line, tooltips
from nodehour.result.summary import Rows, Sheet
from nodehour.training.layout.pipeline import schedule
from nodehour.training.topology import MOST_CELLS

_BACKWARD = "#E69F00"
_MOST_NUMBERED_SLOTS = 70  # across the chart; narrower bars have no room for a number


def copy_charts(sheet: Sheet) -> list[Chart]:
    if "one_copy" not in sheet.tables:
        return []
    cells = sheet.tables["one_copy"]()
    each = "server" if cells[0]["is_server"] else "GPU"
    cut = f", the first {MOST_CELLS:,}" if len(cells) == MOST_CELLS else ""
    servers = round(max(cell["top"] for cell in cells))
    staged = any((cell["stage"] or 0) > 1 for cell in cells)
    return [
        Chart(
            f"One copy in its racks: a cell for each {each}{cut}",
            _copy_in_racks(staged),
            cells,
            min(330, 140 + 22 * servers),
        ),
        named_bars("From a server to the cluster", sheet.tables["pods"](), "GPUs", room=2.2),
    ]


def traffic_charts(sheet: Sheet) -> list[Chart]:
    rows = [
        {
            "name": f"{flow['kind']}: {flow['link'].lower()}",
            "amount": flow["seconds"],
            "text": f"{flow['seconds']:.3g} s",
            "chosen": True,
        }
        for flow in rows_of(sheet, "traffic")
    ]
    return [named_bars("Time on the links in one step", rows, "Seconds, at the nominal rate")] if rows else []


def failure_charts(sheet: Sheet) -> list[Chart]:
    if "stops" not in sheet.tables:
        return []
    stops = named_bars("Expected stops by cause, in Llama 3's proportions", sheet.tables["stops"](), "Stops in the run")
    return [
        stops,
        Chart("Effective time against cluster size", _effective_time(), sheet.tables["effective_time"](), stops.height),
    ]


def schedule_chart(stages: int, micro_batches: int, virtual_stages: int) -> Chart:
    slots = schedule(stages, micro_batches, virtual_stages)
    end = max(slot.end for slot in slots)

    def row(stage: int, kind: str, start: int, stop: int, batch: int | None, chunk: int | None) -> dict[str, Any]:
        times = {"start": start / virtual_stages, "end": stop / virtual_stages}
        text = str(batch) if batch and end <= _MOST_NUMBERED_SLOTS else ""
        return {"stage": stage + 1, "kind": kind, **times, "micro_batch": batch, "virtual_stage": chunk, "text": text}

    rows: Rows = []
    for stage in range(stages):
        clock = 0
        for _, start, stop, work in (slot for slot in slots if slot.stage == stage):
            rows += [row(stage, "Idle", clock, start, None, None)] if start > clock else []
            kind = "Backward" if work.backward else "Forward"
            rows.append(row(stage, kind, start, stop, work.micro_batch + 1, work.virtual_stage + 1))
            clock = stop
        rows += [row(stage, "Idle", clock, end, None, None)] if end > clock else []
    return Chart("One step, stage by stage", _schedule(), rows, min(380, bars_height(stages) + 45))


@built_once
def _copy_in_racks(staged: bool) -> Any:
    integers = alt.Axis(tickMinStep=1, format="d", grid=False, tickCount=8)
    scale = alt.Scale(zero=False, nice=False)
    cells = alt.Chart().encode(
        x=alt.X("left:Q", title="Rack (blue: the first copy; grey: other copies)", scale=scale, axis=integers),
        x2="right:Q",
        y=alt.Y("bottom:Q", title="Server", scale=scale, axis=integers),
        y2="top:Q",
        tooltip=alt.Tooltip("caption:N", title=" "),
    )
    legend = alt.Legend(title="Pipeline stage", orient="bottom", titleOrient="left", format="d", gradientLength=120)
    shades = alt.Color("stage:Q", scale=alt.Scale(range=["#9CCBF5", "#174A87"]), legend=legend)
    return alt.layer(
        cells.transform_filter("datum.stage == null").mark_rect(color=OTHER, opacity=0.45),
        cells.transform_filter("datum.stage != null").mark_rect().encode(color=shades if staged else alt.value(ANSWER)),
    )


@built_once
def _effective_time() -> Any:
    curve = alt.Chart().encode(
        x=alt.X("gpus:Q", title="GPUs").scale(type="log", base=2, nice=False, padding=12).axis(tickCount=5, format=","),
        y=alt.Y("effective_share:Q", title="Effective time").scale(zero=False).axis(format="%", tickCount=4),
        tooltip=tooltips(gpus=("GPUs", ","), effective_share=("Effective time", ".1%")),
    )
    chosen = curve.transform_filter("datum.chosen")
    margin = alt.Chart().transform_filter("datum.chosen").encode(y="margin_covers:Q")
    beside = below_unless_at_foot("effective_share")
    return alt.layer(
        curve.mark_line(color=OTHER),
        limit_line(margin),
        curve.mark_circle(size=35, opacity=1).encode(
            color=colour(("datum.effective_share < datum.margin_covers", SHORT))
        ),
        chosen.mark_circle(size=170, opacity=1, color=ANSWER),
        label(chosen, "format(datum.effective_share, '.1%')", align="center", dx=0, dy=beside, fontWeight=600),
        label(margin, "'The whole margin'", x=0, dy=-8),
    )


@built_once
def _schedule() -> Any:
    base = alt.Chart().encode(y=alt.Y("stage:O", title="Stage", scale=alt.Scale(paddingInner=0.12)))
    colours = alt.Scale(domain=["Forward", "Backward", "Idle"], range=[ANSWER, _BACKWARD, "#94A3B840"])
    bars = base.mark_bar(stroke="#FFFFFF90", strokeWidth=0.5).encode(
        x=alt.X("start:Q", title="Time, in forward passes of one stage")
        .scale(nice=False)
        .axis(grid=False, tickCount=8),
        x2="end:Q",
        color=alt.Color("kind:N", scale=colours, legend=alt.Legend(orient="bottom", title=None, symbolType="square")),
        fillOpacity=alt.condition("datum.virtual_stage && datum.virtual_stage % 2 == 0", alt.value(0.65), alt.value(1)),
        tooltip=tooltips(kind="Pass", micro_batch=("Micro-batch", ""), virtual_stage=("Virtual stage", "")),
    )
    middle = base.transform_calculate(middle="(datum.start + datum.end) / 2").encode(x="middle:Q")
    numbers = label(middle, "width > 500 ? datum.text : ''", align="center", dx=0, fontSize=10)
    return alt.layer(bars, numbers.encode(fill=colour(("datum.kind == 'Forward'", "white"), otherwise="black")))
