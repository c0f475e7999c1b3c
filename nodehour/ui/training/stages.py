"""The inputs that only a stage of a programme has, and the panel of all the stages."""

from nodehour.charts.programme import calendar_charts, rl_step_charts
from nodehour.draft import stages
from nodehour.draft.editing import Draft
from nodehour.result.summary import Sheet
from nodehour.ui.kit import answer, markup, preview, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import Html
from nodehour.ui.training.inputs import work, work_picker

_COLUMNS = {
    "stage": "Stage",
    "work": "Work",
    "gpus": "GPUs",
    "time": "As planned",
    "range": "Predicted",
    "gpu_hours": "GPU-hours",
}


def objective() -> None:
    widgets.segments("training.objective", edit=stages.switch_objective)


def stage_work(sheet: Sheet) -> None:
    """Draws how much work the stage in view is."""
    draft = current_draft()
    if draft.value("training.objective") == "grpo":
        widgets.inputs("training.rl", "steps", "reply_tokens")
    elif _is_in_pairs(draft):
        widgets.slider("training.pairs")
    else:
        work(sheet)


def _is_in_pairs(draft: Draft) -> bool:
    return draft.value("training.objective") == "dpo" and not draft.value("training.given_tokens")


def more_of_the_stage() -> None:
    draft = current_draft()
    objective()
    if draft.value("training.objective") == "grpo":
        separate = ["generation_share", "steps_behind"] if draft.value("training.rl.pools") == "separate" else []
        lengths = ("prompt_tokens", "longest_reply_tokens")
        widgets.inputs("training.rl", "prompts", "rollouts", *lengths, "pools", *separate, "reference")
    else:
        if not _is_in_pairs(draft):
            work_picker(with_tender=False)
        widgets.inputs("training", "sequence_length")
    widgets.inputs("training", "repeats", "gap_days")
    widgets.box("training.stage_gpus", placeholder="All that suit it")


def stages_panel(sheet: Sheet) -> None:
    answer.stacked(preview.charts(sheet, calendar_charts))
    preview.html("stages", sheet, _table)
    answer.stacked(preview.charts(sheet, rl_step_charts))


def _table(sheet: Sheet) -> Html | None:
    rows = sheet.tables["stages"]() if "stages" in sheet.tables else []
    columns = _COLUMNS if len({row["model"] for row in rows}) < 2 else {"stage": "Stage", "model": "Model"} | _COLUMNS
    cells = ([row[name] for name in columns] for row in rows)
    return markup.table_of_cells(list(columns.values()), cells, "stacks") if rows else None
