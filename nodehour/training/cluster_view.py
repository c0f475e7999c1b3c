"""The training sheet as the Cluster page heads it: with a sentence and figures about the layout."""

from dataclasses import replace

from nodehour import units
from nodehour.summary import Line, Sheet
from nodehour.training import cluster_rules as rules
from nodehour.training.memory_lines import USED
from nodehour.training.speed_lines import STEP

_HEADLINE = ("training.gpus", USED.key, rules.BUBBLE.key, rules.EFFECTIVE.key)


def cluster_view(sheet: Sheet) -> Sheet:
    """Unchanged where there is no layout to speak of."""
    lines = sheet.lines
    if STEP.key not in lines or sheet.gpus is None:
        return sheet
    copies, each = int(lines[rules.DATA_PARALLEL.key].value), int(lines[rules.COPY.key].value)
    gpus = units.count(sheet.gpus, f"{lines['training.chip'].value} GPU")
    model = f"{copies:,} copies of the model, each on {each:,}" if copies > 1 else "one copy of the model"
    between = units.duration(float(lines[rules.BETWEEN.key].value))
    s = "s" if sheet.gpus == 1 else ""
    (best, *_), step = sheet.tables["layouts"](), lines[STEP.key]
    layout = (
        f"{best['layout']}, ZeRO-{best['zero_stage']}, recompute {best['recompute']}. A step takes {_seconds(step)}."
    )
    margin = lines.get(rules.MARGIN_TAKEN.key)
    taken = f" Stops and checkpoints take {units.percent(float(margin.value))} of the margin." if margin else ""
    return replace(
        sheet,
        answer=f"{gpus} train{s} {model}, with a stop about every {between}.",
        headline=_HEADLINE,
        comparisons=(layout + taken,),
    )


def _seconds(step: Line) -> str:
    likely = f"{units.figure(float(step.value), 2)} s"
    return (
        f"{likely} ({units.figure(step.low, 2)} to {units.figure(step.high, 2)})" if step.low and step.high else likely
    )
