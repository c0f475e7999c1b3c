"""What the encoding workload lacks, and what its count rests on."""

from collections.abc import Iterator

from nodehour.catalog import Catalog
from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.encoding.report.words import label_of, listed
from nodehour.encoding.sized import USABLE_MEMORY, SizedEncoding
from nodehour.encoding.speed import is_like_a_measured_chip
from nodehour.encoding.task import SizedTask
from nodehour.errors import quoted
from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.text import units
from nodehour.text.rounding import within

_MEASURED_TOKENS = (128, 512)
_LARGEST_MEASURED_BODY = 335e6


def check_encoding(sheet: Worksheet, encoding: SizedEncoding, catalog: Catalog) -> None:
    for task in encoding.tasks:
        _check_memory(sheet, task, encoding, catalog)
        _check_demand(sheet, task)
        for doubt in task.model.to_confirm:
            sheet.find("model_to_confirm", "conditional", doubt, "Check the parameter count against the model's card.")
        if task.inputs.measured_per_s and not task.measured_per_s:
            text = f"{label_of(task)}: its speed was measured on another chip, so the predicted one is used."
            sheet.remark("measured_elsewhere", text)
    predicted = [each for each in encoding.tasks if not each.measured_per_s]
    if lacking := list(dict.fromkeys(words for each in predicted for words in _unmeasured(each))):
        sheet.remark("outside_evidence", f"No public run behind encoding's speeds has {listed(lacking, 'or')}.")
    gpus, _, most = encoding.likely_gpus
    if most > gpus and not encoding.shortfalls:
        text = f"At the slow end of its predicted speeds, encoding takes {units.count(most, 'GPU')}."
        sheet.find(
            "benchmark_needed", "conditional", text, "Measure the busiest model on one GPU, and state its speed."
        )


def _check_memory(sheet: Worksheet, task: SizedTask, encoding: SizedEncoding, catalog: Catalog) -> None:
    if within(task.memory_gb, encoding.usable_gb):
        return
    needs, has = (units.show(each, "GB") for each in (task.memory_gb, encoding.usable_gb))
    text = f"{label_of(task)}: {name_in_a_sentence(task.model.name)} needs {needs} on one GPU, which has {has}."
    chips = sorted(catalog.leading_chips(encoding.chip), key=lambda chip: chip.visible_bytes)
    fixes = (
        Fix(f"Run these models on {chip.name}.", {"encoding.chip": chip.id})
        for chip in chips
        if within(task.memory_gb, USABLE_MEMORY * chip.visible_bytes / units.GB)
    )
    sheet.find(
        "does_not_fit", "insufficient", text, "Choose a smaller model, or size it as a serving workload.", *fixes
    )


def _check_demand(sheet: Worksheet, task: SizedTask) -> None:
    demand, path, whose = task.demand, f"encoding.{task.task}", label_of(task)
    if demand.unknown_uses:
        names = listed([quoted(name) for name in demand.unknown_uses], "or")
        text = f"{whose}: no serving workload is called {names}, so it follows them all."
        sheet.find("unknown_use", "conditional", text, "Choose the workloads that it follows.")
    idle = [each.use.name or "Serving" for each in demand.followed if not each.requests_per_s]
    if idle or not (demand.per_s or task.corpus or task.inputs.stated("items_per_s")):
        why = f"no demand is stated for {listed(idle)}" if idle else "no demand is stated"
        sheet.find("no_demand", "conditional", f"{whose}: {why}, so none is counted.", "State its items per second.")
        sheet.ask(
            f"{path}.items_per_s", f"How many texts per second does the {whose.lower()} read at the busiest time?"
        )
    elif task.task == "reranker" and demand.followed and not task.inputs.stated("items_per_request"):
        sheet.ask(f"{path}.items_per_request", "How many passages are reranked for each request?")


def _unmeasured(task: SizedTask) -> Iterator[str]:
    tokens, (shortest, longest) = task.demand.tokens, _MEASURED_TOKENS
    if task.task in ("reranker", "guard"):
        yield f"a {task.task}"
    if tokens is None:
        yield "a tuned speech server"
    elif task.model.shape.body_parameters > _LARGEST_MEASURED_BODY:
        yield f"a text model above {units.compact(_LARGEST_MEASURED_BODY)} parameters"
    if tokens and not shortest <= tokens <= longest:
        yield f"texts outside {shortest} to {longest} tokens"
    if not is_like_a_measured_chip(task.chip):
        yield f"a chip like {task.chip.name}"
