"""The training sheet as the Cluster page heads it: with a sentence and figures about the layout."""

from dataclasses import replace

from nodehour.result.summary import LayoutWords, Sheet
from nodehour.text import units
from nodehour.training.layout.search import LayoutChoice
from nodehour.training.layout.split import RECOMPUTES
from nodehour.training.report import cluster_rules as rules
from nodehour.training.report.cluster_lines import SMALLEST_MARGIN
from nodehour.training.report.headline import for_work
from nodehour.training.report.memory_lines import USED
from nodehour.training.run import Forecast, TrainingRun

_HEADLINE = ("training.gpus", USED.key, rules.BUBBLE.key, rules.EFFECTIVE.key)


def cluster_view(sheet: Sheet) -> Sheet:
    """Returns the sheet with the Cluster page's headline, or unchanged if no layout fits."""
    words = sheet.layout
    if not (words and words.step) or sheet.gpus is None:
        return sheet
    return replace(sheet, answer=words.copies, headline=_HEADLINE, comparisons=(f"{words.split} {words.step}",))


def layout_words(run: TrainingRun, layout: LayoutChoice) -> LayoutWords:
    split = layout.split
    ways = " × ".join(f"{name.upper()} {int(getattr(split, name)):,}" for name in ("tp", "cp", "pp", "dp"))
    experts = f", EP {int(split.ep):,}" if run.job.architecture.experts else ""
    recompute = RECOMPUTES[int(split.recompute)].replace("none", "no")
    gpus, between = units.count(run.gpus, f"{run.chip.name} GPU"), units.duration(run.failures.hours_between)
    copies = f"{gpus} {_copies(run.gpus, int(split.copy_gpus))}, with a stop about every {between}."
    return LayoutWords(
        f"{ways}{experts}, ZeRO-{split.zero_stage:.0f}, {recompute} recompute, micro-batch {split.micro_batch:,.0f}.",
        for_work(run.job.model.title, copies),
        _step(run.forecast) if run.forecast else "",
    )


def _copies(gpus: int, each: int) -> str:
    if each == gpus:
        return "trains the model" if gpus == 1 else "train one copy of the model"
    if each == 1:
        return "each train a copy of the model"
    if gpus % each:  # the experts may be shared out in groups that do not line up with the rest
        return f"spread each copy of the model over {each:,}"
    return f"train {gpus // each:,} copies of the model, {each:,} GPUs to each"


def _step(forecast: Forecast) -> str:
    run, margin = forecast.run, forecast.run.job.inputs.margin
    tokens_per_gpu = int(forecast.layout.split.global_batch) * run.job.inputs.sequence_length / run.gpus
    likely, slow, fast = (units.figure(tokens_per_gpu / speed, 2) for speed in forecast.step_speeds)
    said = f"A step takes {likely} s." if forecast.is_measured else f"A step takes {likely} s ({fast} to {slow})."
    if margin < SMALLEST_MARGIN:
        return said
    return f"{said} Stops and checkpoints take {units.percent(run.failures.extra_time / margin)} of the margin."
