"""The Cluster page's panels."""

from itertools import starmap
from typing import Any

import streamlit as st

from nodehour.charts.cluster import copy_charts, failure_charts, schedule_chart, traffic_charts
from nodehour.draft.editing import Draft
from nodehour.result.summary import Sheet
from nodehour.text import units
from nodehour.training.layout.speed import bubble_share
from nodehour.training.layout.traffic import ring_factor, ring_steps
from nodehour.training.report.published import preset_in, presets
from nodehour.ui.kit import answer, binding, markup, preview
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import Html, note, tag

_MOST_STAGES, _MOST_MICRO_BATCHES, _MOST_VIRTUAL_STAGES = 16, 64, 8
_LAYOUT_COUNTS = {"training.nodes": "server", "cluster.pods": "pod"}
_OWN_RUN = "Back to your own run"
_NO_LAYOUT = "There is no valid layout to show."
_LAYOUT_COLUMNS = (
    "Layouts that fit", "ZeRO", "Recompute", "Micro-batch", "Virtual stages", "Memory", "Idle", "On 6N", "Speed"
)  # fmt: skip
_ABOUT_LAYOUTS = (
    "The fastest ways to split the GPUs, each at its best settings. A few per cent is within the model's error."
)


def _figures(figures: dict[str, str]) -> Html:
    return tag("dl", *starmap(markup.figure, figures.items()), css="figures plain")


def preset_picker() -> None:
    """Draws the list of published runs. The user's own run is set aside, and stays in the list."""
    draft = current_draft()
    names = [_OWN_RUN] * (_OWN_RUN in draft.set_aside) + list(presets())

    def chosen() -> str | None:
        return preset_in(draft.stated.get("training", {}))

    def load(draft: Draft, name: str | None) -> None:
        if name is None:
            return
        own = None if draft.is_example("training") or chosen() else draft.stated["training"]
        run = draft.set_aside[name] if name == _OWN_RUN else presets()[name].training
        draft.change({"training": run}, "The training run was replaced." if own else "")
        draft.modes = {}
        draft.discard_rejected()
        # A published run that was edited does not take the place of the user's own.
        if name == _OWN_RUN or _OWN_RUN not in draft.set_aside:
            draft.put_aside({_OWN_RUN: None if name == _OWN_RUN else own})

    st.selectbox(
        "Published run",
        names,
        None if (name := chosen()) is None else names.index(name),
        help="Replaces the training run with a published one, and shows its published figures beside ours.",
        placeholder="Pick one",
        **binding.bind_with_preview("published run", chosen, load, lambda: {name: name for name in names}),
    )


def beside_published(sheet: Sheet) -> None:
    rows = sheet.tables["published"]() if "published" in sheet.tables else []
    if not rows:
        return

    def shown(figure: float, unit: str) -> str:
        return units.compact(figure) if unit == "GPU-h" else units.show(float(f"{figure:.3g}"), unit)

    def checked(row: dict[str, Any]) -> str:
        likely, low, high = (shown(row[name], row["unit"]) for name in ("checked", "low", "high"))
        return f"{likely}, by parts" if low == high else f"{likely} ({low.split()[0]} to {high.split()[0]})"

    markup.show_table(
        (rows[0]["run"], "Published", "The desk", "Predicted", "Source"),
        (
            (
                row["quantity"],
                shown(row["published"], row["unit"]),
                shown(row["desk"], row["unit"]),
                checked(row),
                markup.with_links(row["source"]),
            )
            for row in rows
        ),
        "stacks",
    )
    note(rows[0]["note"])


def layouts(sheet: Sheet) -> None:
    preview.html("layouts", sheet, _layouts)


def _layouts(sheet: Sheet) -> Html:
    if "layouts" not in sheet.tables:
        return tag("p", _NO_LAYOUT, css="quiet")
    parts = []
    if ranked := sheet.tables["layouts"]():
        rows = (
            markup.row(_layout_cells(row), _LAYOUT_COLUMNS, "" if at else "chosen") for at, row in enumerate(ranked)
        )
        parts += [markup.table(_LAYOUT_COLUMNS, rows, "numbers"), tag("p", _ABOUT_LAYOUTS, css="quiet")]
    if rejected := sheet.tables["rejected_layouts"]():
        reasons = ((row["layout"], row["reason"]) for row in rejected)
        parts.append(markup.table_of_cells(("Ruled out", "Why"), reasons, "stacks"))
    return tag("div", *parts, css="spaced")


def _layout_cells(row: dict[str, Any]) -> tuple[str, ...]:
    return (
        row["layout"],
        *(str(row[name]) for name in ("zero_stage", "recompute", "micro_batch", "virtual_stages")),
        f"{row['memory_gb']:,.1f} GB",
        *(f"{row[name]:.0%}" for name in ("idle_share", "utilisation", "against_best")),
    )


def picture(sheet: Sheet) -> None:
    answer.stacked(drawn := preview.charts(sheet, copy_charts))
    if not drawn:
        note(_NO_LAYOUT)
        return
    lines = sheet.lines
    servers, pods = (units.count(float(lines[key].value), noun) for key, noun in _LAYOUT_COUNTS.items())
    said = f"{servers} in {pods}, drawn as set under Network and racks."
    if power := lines.get("cluster.power_kw"):
        taken = f"{units.count(float(lines['cluster.racks'].value), 'rack')} and {power}"
        said += f" With switches and management they take {taken}, in the racks that the Host page describes."
    note(said)


def pipeline_laboratory(sheet: Sheet) -> None:
    """Draws a pipeline to experiment with. It starts from the layout in use, and changes nothing in the deal."""
    in_use = [sheet.lines.get(f"cluster.{name}") for name in ("pipeline_parallel", "micro_batches", "virtual_stages")]
    starts = [int(line.value) for line in in_use if line]
    starts = starts if starts and starts[0] > 1 else [4, 8, 1]
    limits = {
        "Stages": _MOST_STAGES,
        "Micro-batches": _MOST_MICRO_BATCHES,
        "Virtual stages per GPU": _MOST_VIRTUAL_STAGES,
    }
    grid = st.grid(3, min_column_width=170, gap="medium")
    stages, micro_batches, virtual = (
        grid.slider(label, 1, most, min(most, start))
        for (label, most), start in zip(limits.items(), starts, strict=True)
    )
    idle = float(bubble_share(stages, micro_batches, virtual))
    st.html(
        tag(
            "p",
            tag("strong", f"Idle {idle:.1%}"),
            " of the time, for a ",
            tag("strong", f"speed-up of {stages * (1 - idle):.2f}"),
            " over one stage. Trying settings here changes nothing in the deal.",
        )
    )
    answer.chart(schedule_chart(stages, micro_batches, virtual))


def traffic(sheet: Sheet) -> None:
    if flows := sheet.tables["traffic"]() if "traffic" in sheet.tables else []:
        markup.show_table(
            ("Parallelism", "GPUs in a group", "Crosses", "Sent per step", "Rate", "On the link", "Not hidden"),
            (
                (
                    flow["kind"],
                    f"{flow['gpus']:,}",
                    flow["link"],
                    units.show(flow["gb"], "GB"),
                    f"{units.figure(flow['gb_per_s'], 3)} GB/s",
                    *(f"{units.figure(flow[name], 2)} s" for name in ("seconds", "waited_s")),
                )
                for flow in flows
            ),
            "numbers",
        )
        note("For the busiest GPU, at nominal one-way rates. A ring pools the network cards of its GPUs in a server.")
        answer.stacked(preview.charts(sheet, traffic_charts))
    else:
        note("One GPU sends nothing." if "traffic" in sheet.tables else _NO_LAYOUT)
    _ring_calculator(sheet)


def _ring_calculator(sheet: Sheet) -> None:
    draft, network = current_draft(), sheet.lines.get("cluster.network_gbps")
    chip = draft.catalog.chip(draft.value("training.chip"), "training.chip")
    st.html(tag("h3", "Ring all-reduce calculator", css="heading"))
    grid = st.grid(3, min_column_width=150, gap="xsmall")
    buffer_gb = grid.number_input(
        "Buffer, GB", 0.001, 1e6, 10.0, step=1.0, format="%g", key="ring/GB", persist_state="session"
    )
    gpus = grid.number_input("GPUs in the ring", 2, 1_000_000, 128, key="ring/GPUs", persist_state="session")
    gbps = grid.number_input(
        "Network card, Gb/s", 0.1, 1e5, float(network.value) if network else 400.0, step=100.0, format="%g"
    )
    sent_gb = buffer_gb * float(ring_factor(gpus))
    times = {"On the network": gbps / 8} | ({f"On {chip.link_kind}": chip.link_gb_s} if chip.link_gb_s else {})
    sent = {"Each GPU sends": f"{units.figure(sent_gb, 3)} GB", "Steps": f"{ring_steps(gpus):,}"}
    st.html(_figures(sent | {label: f"{units.figure(sent_gb / rate, 2)} s" for label, rate in times.items()}))


def failures(sheet: Sheet) -> None:
    if "stops" not in sheet.tables:
        note("Failures are worked out once the run is sized.")
        return
    preview.html("failures", sheet, _failure_figures)
    answer.charts(preview.charts(sheet, failure_charts))
    save, extra = _cluster_values(sheet, "checkpoint_s", "extra_time")
    note(
        f"A save takes {units.figure(save, 2)} s. Saves, restarts and work redone add {units.percent(extra)} "
        "to the time; that comes out of the margin. Spare nodes are not in the GPU count."
    )


def _failure_figures(sheet: Sheet) -> Html | None:
    if "stops" not in sheet.tables:
        return None
    stops, size, interval, spares = _cluster_values(
        sheet, "expected_stops", "checkpoint_gb", "checkpoint_interval_hours", "spare_nodes"
    )
    return _figures(
        {
            "Expected stops": units.figure(stops, 2),
            "Checkpoint": units.show(float(f"{size:.3g}"), "GB"),
            sheet.lines["cluster.checkpoint_interval_hours"].label: units.duration(interval),
            "Spare nodes": f"{spares:,.0f}",
        }
    )


def _cluster_values(sheet: Sheet, *names: str) -> list[float]:
    return [float(sheet.lines[f"cluster.{name}"].value) for name in names]
