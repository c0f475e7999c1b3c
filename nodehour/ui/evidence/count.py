"""The GPU count for serving, against deployments that were measured."""

import streamlit as st

from nodehour.charts.evidence import against_measured_chart
from nodehour.evidence.orders import (
    CLOSE,
    SCORE_TITLES,
    PlannedDeployment,
    count_scores,
    stored_deployments,
    technique_scores,
)
from nodehour.ui.evidence.scatter import linked_scatter
from nodehour.ui.kit import answer, markup
from nodehour.ui.kit.markup import note


def count_evidence() -> None:
    scores = count_scores() | technique_scores()
    whole, modern = scores["All"], scores["With any technique"]
    left, right = st.columns([1, 2], gap="large")
    with left:
        note(
            "Each measured run shows that so many GPUs carried so many users at certain speeds. The plan is asked for "
            "ten times those users at speeds 10% looser, with constants fitted without that run's publisher, and may "
            "choose any shape. The ratio is its count ÷ ten times the run's GPUs."
        )
        note(
            "A better shape can come out somewhat under 1. A run whose speeds were thought out of reach counts as "
            "over 2 ×, and has no point. “Like a plan” leaves out old engines, and runs whose users queued for memory. "
            "The core runs are those of one replica each, mostly from 2025."
        )
    with right:
        answer.sentence_and_figures(
            f"The count is within 1.5 × of {whole.close:.0%} of {whole.runs:,} measured deployments, and of "
            f"{modern.close:.0%} of {modern.runs:,} more that use techniques.",
            {
                "Median ratio": f"{whole.median:.2f}",
                "Over twice too many": f"{whole.far_over:.0%}",
                "Under half": f"{whole.far_under:.0%}",
                "Inside the 80% range": f"{whole.in_range:.0%}",
            },
        )
        rows = [_point(each) for each in (*stored_deployments(), *stored_deployments("techniques")) if each.gpus]
        axes = "Measured, GPUs", "Planned, GPUs"
        linked_scatter(against_measured_chart("Our count against measured deployments", rows, *axes, "1.5 ×"))
        markup.show_table(
            ("Deployments", *SCORE_TITLES), ([name, *each.cells] for name, each in scores.items()), "numbers"
        )


def _point(deployment: PlannedDeployment) -> dict[str, object]:
    study = deployment.study
    return {
        "measured": deployment.measured_gpus,
        "predicted": deployment.gpus,
        "inside": 1 / CLOSE <= deployment.ratio <= CLOSE,
        "run": f"{deployment.cells['name']} on {deployment.cells['chip']}",
        "detail": f"{deployment.publisher}: {study.describe(study.read_settings(deployment.cells))}",
        "source_url": deployment.cells["source_url"],
    }
