"""A GPU's memory as stacked parts against its capacity."""

from typing import Any

import altair as alt

from nodehour.charts.chart import Chart, bars_height, built_once
from nodehour.charts.colours import INK, OTHER
from nodehour.charts.marks import amounts, categories, label, room_for_labels, tooltips
from nodehour.result.summary import Rows

# Blues are weights, ambers grow with the load, and purples and greys are the runtime. Neighbours differ in lightness.
_PART_COLOURS = {
    "Weights": "#2874CC",
    "Gradients": "#9CCBF5",
    "Optimiser": "#174A87",
    "Activations": "#E69F00",
    "Logits": "#F0E442",
    "Runtime": "#64748B",
    "Weight metadata": "#9CCBF5",
    "Kernel padding": "#174A87",
    "Vision tower copies": "#56B4E9",
    "Headroom": "#E69F00",
    "KV data": "#E69F00",
    "KV scales": "#7A5400",
    "Recurrent state": "#F0E442",
    "Block table": "#B5894A",
    "CUDA or ROCm context": "#64748B",
    "NCCL buffers": "#CC79A7",
    "Tensor buffers": "#009E73",
    "NIM or Triton": "#6B4C9A",
    "Embedder and reranker": "#B8A1E3",
}
_LEGEND_HEIGHT = 35


def stack_chart(title: str, rows: Rows) -> Chart:
    """Returns stacked bars of rows that have bar, part, order, gb, total_gb, capacity_gb and chosen.

    Every part needs a colour above.
    """
    parts = tuple(part for part in _PART_COLOURS if any(row["part"] == part for row in rows))
    return Chart(title, _stack(parts), rows, bars_height(len({row["bar"] for row in rows})) + _LEGEND_HEIGHT)


@built_once
def _stack(names: tuple[str, ...]) -> Any:
    base = alt.Chart().encode(y=categories("bar"))
    ends = base.transform_filter("datum.order == 0").transform_calculate(end="max(datum.total_gb, datum.capacity_gb)")
    capacity = ends.encode(x="capacity_gb:Q", tooltip=alt.Tooltip("capacity_gb:Q", title="Capacity, GB", format=",.1f"))
    legend = alt.Legend(
        orient="bottom",
        title=None,
        columns=alt.ExprRef("width < 380 ? 2 : width < 650 ? 4 : 6"),
        symbolType="square",
        offset=6,
    )
    parts = base.mark_bar().encode(
        x=amounts("gb", "GB on each GPU").stack("zero"),
        color=alt.Color(
            "part:N", scale=alt.Scale(domain=names, range=[_PART_COLOURS[name] for name in names]), legend=legend
        ),
        order="order:Q",
        opacity=alt.condition("datum.chosen", alt.value(1), alt.value(0.6)),
        tooltip=tooltips(bar="GPUs", part="Part", gb=("GB", ",.3~r")),
    )
    used = "format(datum.total_gb, ',.3~r') + ' of ' + format(datum.capacity_gb, ',.3~r')"
    # No one colour has a contrast of 4.5:1 in both themes, so the label of a bar that overflows is bold.
    weight = alt.ExprRef("datum.total_gb > datum.capacity_gb ? 700 : 400")
    return alt.layer(
        capacity.mark_bar(color=OTHER, opacity=0.2),
        parts,
        capacity.mark_tick(color=INK, thickness=2, size=22, opacity=0.8),
        label(ends.encode(x="end:Q"), used, dx=7, fontWeight=weight),
        room_for_labels(ends, "datum.end * 1.22"),
    )
