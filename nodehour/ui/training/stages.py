"""The inputs that only a stage of a programme has, and the panel of all the stages."""

from nodehour.charts.programme import calendar_charts, rl_step_charts
from nodehour.draft import stages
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
    """Draws the objective of the stage in view, and how much work it is."""
    draft = current_draft()
    objective()
    if draft.value("training.objective") == "grpo":
        widgets.inputs("training.rl", "steps", "prompts", "rollouts", "reply_tokens", "longest_reply_tokens", "pools")
        if draft.value("training.rl.pools") == "separate":
            widgets.inputs("training.rl", "generation_share")
        widgets.inputs("training", "repeats", "gap_days")
        return
    if draft.value("training.objective") == "dpo" and not draft.value("training.given_tokens"):
        widgets.slider("training.pairs")
    else:
        work_picker(with_tender=False)
        work(sheet)
    widgets.inputs("training", "sequence_length", "repeats", "gap_days")


def more_of_the_stage() -> None:
    draft = current_draft()
    widgets.box("training.stage_gpus", placeholder="All that suit it")
    if draft.value("training.objective") == "grpo":
        behind = ["steps_behind"] if draft.value("training.rl.pools") == "separate" else []
        widgets.inputs("training.rl", "prompt_tokens", *behind, "reference")


def stages_panel(sheet: Sheet) -> None:
    answer.stacked(preview.charts(sheet, calendar_charts))
    preview.html("stages", sheet, _table)
    answer.stacked(preview.charts(sheet, rl_step_charts))


def _table(sheet: Sheet) -> Html | None:
    rows = sheet.tables["stages"]() if "stages" in sheet.tables else []
    columns = _COLUMNS if len({row["model"] for row in rows}) < 2 else {"stage": "Stage", "model": "Model"} | _COLUMNS
    cells = ([row[name] for name in columns] for row in rows)
    return markup.table_of_cells(list(columns.values()), cells, "stacks") if rows else None
