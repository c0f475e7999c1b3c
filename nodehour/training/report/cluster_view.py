"""The training sheet as the Cluster page heads it: with a sentence and figures about the layout."""

from dataclasses import replace

from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.result.summary import Line, Sheet
from nodehour.text import units
from nodehour.training.report import cluster_rules as rules
from nodehour.training.report.headline import for_work
from nodehour.training.report.memory_lines import USED
from nodehour.training.report.speed_lines import STEP

_HEADLINE = ("training.gpus", USED.key, rules.BUBBLE.key, rules.EFFECTIVE.key)


def cluster_view(sheet: Sheet) -> Sheet:
    """Returns the sheet with the Cluster page's headline, or unchanged if no layout fits."""
    lines = sheet.lines
    if STEP.key not in lines or sheet.gpus is None:
        return sheet
    count = int((lines.get("rl.training_gpus") or lines["training.gpus"]).value)  # a stage may not use them all
    gpus = units.count(count, f"{lines['training.chip'].value} GPU")
    between = units.duration(float(lines[rules.BETWEEN.key].value))
    margin = lines.get(rules.MARGIN_TAKEN.key)
    taken = f" Stops and checkpoints take {units.percent(float(margin.value))} of the margin." if margin else ""
    copies = f"{gpus} {_copies(count, int(lines[rules.COPY.key].value))}, with a stop about every {between}."
    named = lines.get("training.model")
    size = "" if named else units.compact(float(lines["training.parameters"].value))
    model = named.value if named else f"{units.with_article(size)} model"
    return replace(
        sheet,
        answer=for_work(name_in_a_sentence(str(model)), copies),
        headline=_HEADLINE,
        comparisons=(f"{layout_in_words(sheet)} A step takes {_seconds(lines[STEP.key])}.{taken}",),
    )


def layout_in_words(sheet: Sheet) -> str:
    rules_by_name = rules.SEARCHED | {"dp": rules.DATA_PARALLEL}
    used = {name: sheet.lines[rule.key] for name, rule in rules_by_name.items() if rule.key in sheet.lines}
    ways = " × ".join(f"{name.upper()} {used[name]}" for name in ("tp", "cp", "pp", "dp"))
    experts = f", EP {used['ep']}" if "ep" in used else ""
    recompute = str(used["recompute"]).replace("none", "no")
    return f"{ways}{experts}, ZeRO-{used['zero_stage']}, {recompute} recompute, micro-batch {used['micro_batch']}."


def _copies(gpus: int, each: int) -> str:
    if each == gpus:
        return "trains the model" if gpus == 1 else "train one copy of the model"
    if each == 1:
        return "each train a copy of the model"
    if gpus % each:  # the experts may be shared out in groups that do not line up with the rest
        return f"spread each copy of the model over {each:,}"
    return f"train {gpus // each:,} copies of the model, {each:,} GPUs to each"


def _seconds(step: Line) -> str:
    likely = f"{units.figure(float(step.value), 2)} s"
    return (
        f"{likely} ({units.figure(step.low, 2)} to {units.figure(step.high, 2)})" if step.low and step.high else likely
    )
