"""Whole published runs against the desk."""

from statistics import median

import streamlit as st

from nodehour.charts.evidence import against_measured_chart
from nodehour.evidence.whole_runs import AgainstDesk, against_desk
from nodehour.text import units
from nodehour.ui.evidence.scatter import linked_scatter
from nodehour.ui.kit import answer, markup
from nodehour.ui.kit.markup import note, tag

_CLOSE = 0.25
_COLUMNS = ("Run", "Tokens", "Published, GPU-h", "The desk, GPU-h", "Error", "Utilisation", "Source")


def whole_runs_evidence() -> None:
    compared = against_desk()
    left, right = st.columns([1, 2], gap="large")
    with left:
        note(
            "The desk's GPU-hours at its default utilisation and margin, beside the hours that each team published "
            "for a complete training. The desk is not fitted to them. Utilisation is on 6N, over all the published "
            "hours, so it includes any downtime in them. The Llama 3.2 models were distilled, which 6ND leaves out."
        )
    with right:
        error, under = median(abs(each.error) for each in compared), sum(each.error < 0 for each in compared)
        answer.sentence_and_figures(
            f"On its defaults the desk gives too few hours for {under} of {len(compared)} published runs.",
            {
                "Runs": str(len(compared)),
                "Median error": f"{error:.0%}",
                "Furthest under": f"{min(each.error for each in compared):+.0%}",
                "Median utilisation": f"{median(each.utilisation for each in compared):.0%}",
            },
        )
        rows = [
            {
                "measured": each.run.gpu_hours,
                "predicted": each.desk_gpu_hours,
                "inside": abs(each.error) <= _CLOSE,
                "run": each.run.name,
                "detail": _detail(each),
                "source_url": each.run.source_url,
            }
            for each in compared
        ]
        axes = "Published, GPU-hours", "The desk, GPU-hours"
        linked_scatter(against_measured_chart("The desk against published runs", rows, *axes, f"±{_CLOSE:.0%}"))
        markup.show_table(_COLUMNS, map(_cells, compared), "stacks")


def _detail(each: AgainstDesk) -> str:
    return f"{each.run.credit}, {each.chip_name}" + (", downtime left out" if each.run.leaves_out_downtime else "")


def _cells(each: AgainstDesk) -> tuple[str, ...]:
    run = each.run
    return (
        tag("span", run.name, tag("span", _detail(each), css="quiet")),
        f"{run.tokens_are} {units.compact(run.tokens)}".strip(),
        f"{run.gpu_hours:,.0f}",
        f"{each.desk_gpu_hours:,.0f}",
        f"{each.error:+.0%}",
        units.percent(each.utilisation),
        markup.with_links(run.source_url),
    )
