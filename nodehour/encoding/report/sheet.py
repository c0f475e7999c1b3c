"""The encoding part of a summary."""

from functools import partial

from nodehour.catalog import Catalog
from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.encoding.report import rules
from nodehour.encoding.report.findings import check_encoding
from nodehour.encoding.report.words import demand_in_words, indexing_in_words, label_of, tasks_in_words
from nodehour.encoding.sized import ModelSet, SizedEncoding
from nodehour.encoding.task import SizedTask
from nodehour.result.ranged import Ranged
from nodehour.result.rules import Operand, Rule, as_written, summed
from nodehour.result.summary import Rows, Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.encoding import SpeechToText, TextEncoder
from nodehour.text import units
from nodehour.text.rounding import within

_HEADLINE = (rules.GPUS.key, rules.BUSY.key, rules.INDEXING.key)


def encoding_sheet(encoding: SizedEncoding, catalog: Catalog) -> Sheet:
    sheet, inputs, chip = Worksheet("encoding"), encoding.inputs, encoding.chip
    sheet.assume("encoding.chip", "Chip", chip.name, "", inputs.basis("chip"))
    sheet.echo(inputs, "busy_share", "redundancy", "term", "start")
    _add_count(sheet, encoding)
    for task in encoding.tasks:
        _add_task(sheet, task)
    for models in encoding.model_sets:
        _add_indexing(sheet, models)
    sheet.tables["models"] = partial(_model_rows, encoding)
    check_encoding(sheet, encoding, catalog)
    return sheet.finish(_answer(encoding), gpus=encoding.gpus, headline=_HEADLINE, left_out=rules.LEFT_OUT)


def _ranged(sheet: Worksheet, rule: Rule, figure: Ranged, /, **operands: Operand) -> None:
    if figure.is_measured:
        sheet.add(rule, figure.value, "calculated", "", **operands)
    else:
        sheet.predict(rule, *figure, **operands)


def _add_count(sheet: Worksheet, encoding: SizedEncoding) -> None:
    model_sets = encoding.model_sets
    sets, spares = " + ".join(map(_working_gpus, model_sets)), sum(each.spare_gpus for each in model_sets)
    _ranged(sheet, rules.GPUS, encoding.likely_gpus, sets=sets, spares=spares)
    times, working = [each.gpu_time.value for each in model_sets], encoding.gpus - spares
    sheet.add(rules.BUSY, sum(times) / working, times=summed(times), gpus=working)
    sheet.add(rules.USABLE, encoding.usable_gb, visible=encoding.chip.visible_bytes / units.GB)


def _working_gpus(models: ModelSet) -> str:
    busy = as_written(models.gpu_time.value)
    needs = [f"{busy} ÷ {as_written(models.inputs.busy_share)}"]
    if models.indexing and (hours := models.index_within_hours):
        needs.append(f"{busy} + {as_written(models.indexing.corpus_gpu_hours.value)} ÷ {as_written(hours)}")
    return f"max(1, {', '.join(f'ceil({each})' for each in needs)})"


def _add_task(sheet: Worksheet, task: SizedTask) -> None:
    prefix, whose, inputs, demand = f"encoding.{task.task}", label_of(task), task.inputs, task.demand

    def own(rule: Rule) -> Rule:
        label = rule.label if rule.label[1].isupper() else rule.label[0].lower() + rule.label[1:]
        return rule._replace(key=rule.key.replace("encoding", prefix, 1), label=f"{whose}: {label}")

    def echo(*names: str) -> None:
        sheet.echo(inputs, *names, prefix=prefix, whose=whose)

    sheet.assume(f"{prefix}.model", whose, task.model.name, "", "stated", task.model.source)
    if isinstance(inputs, SpeechToText):
        echo("audio_hours_per_day", "within_hours")
        sheet.add(own(rules.AUDIO), demand.per_s, audio=inputs.audio_hours_per_day, hours=inputs.within_hours)
    elif isinstance(inputs, TextEncoder) and demand.tokens:
        sheet.assume(f"{prefix}.tokens", f"{whose}: length of an item", demand.tokens, "tokens", inputs.basis("tokens"))
        if inputs.items_per_s is None:
            echo("items_per_request")
            rates = summed(each.requests_per_s for each in demand.followed) or "0"
            sheet.add(own(rules.DEMAND), demand.per_s, per_request=inputs.items_per_request, rates=rates)
        else:
            sheet.assume(own(rules.DEMAND).key, own(rules.DEMAND).label, demand.per_s, rules.DEMAND.unit, "stated")
    speed = own(rules.SPEED)._replace(unit=_speed_unit(task))
    if task.measured_per_s:
        measured = speed._replace(template="{measured:as measured}")
        sheet.add(measured, task.measured_per_s, "measured", "Your benchmark", measured=task.measured_per_s)
    else:
        sheet.predict(speed, *task.per_s, **task.time(demand.tokens)._asdict())
    _ranged(sheet, own(rules.GPU_TIME), task.gpu_time, demand=demand.per_s, speed=task.per_s.value)
    sheet.add(own(rules.MEMORY), task.memory_gb, weights=task.weights_gb, batch=task.batch_gb)
    if task.corpus:
        echo("corpus_passages", "corpus_tokens", "index_hours")


def _model_rows(encoding: SizedEncoding) -> Rows:
    return [
        {
            "Task": label_of(each),
            "Model": name_in_a_sentence(each.model.name),
            "Demand": demand_in_words(each),
            "One GPU does": f"{each.per_s} {_speed_unit(each)}" + ", measured" * each.per_s.is_measured,
            "GPUs kept busy": units.figure(each.gpu_time.value, 2) if each.gpu_time.value >= 0.01 else "under 0.01",
            "Memory": f"{units.figure(each.memory_gb, 2)} GB",
        }
        for each in encoding.tasks
    ]


def _speed_unit(task: SizedTask) -> str:
    return rules.SPEED.unit if task.demand.tokens else rules.AUDIO.unit


def _add_indexing(sheet: Worksheet, models: ModelSet) -> None:
    if task := models.indexing:
        gpu_hours = task.corpus_gpu_hours
        _ranged(sheet, rules.CORPUS, gpu_hours, passages=task.passages, speed=task.passages_per_s.value)
        _ranged(sheet, rules.INDEXING, models.index_hours, gpu_hours=gpu_hours.value, free=models.free_gpus)
        sheet.comparisons.append(f"{indexing_in_words(models)}.")


def _answer(encoding: SizedEncoding) -> str:
    chip, tasks = encoding.chip.name, encoding.tasks
    if too_large := [each for each in tasks if not within(each.memory_gb, encoding.usable_gb)]:
        return f"{name_in_a_sentence(too_large[0].model.name)} does not fit one {chip}."
    gpus = units.count(encoding.gpus, f"{chip} GPU")
    models = tasks_in_words(tasks)
    verb = "takes" if len(tasks) == 1 else "share" if len(encoding.groupings) < len(tasks) else "take"
    spares = sum(each.spare_gpus for each in encoding.model_sets)
    gpus += f" over {len(encoding.sites)} sites" * (len(encoding.sites) > 1)
    return f"{models[0].upper()}{models[1:]} {verb} {gpus}{f', {spares:,} of them spare' * bool(spares)}."
