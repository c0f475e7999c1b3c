"""The sheet of batch work: when it finishes, on whose GPUs, and what would mend a missed window."""

from collections.abc import Iterator
from dataclasses import replace

from nodehour.result.rules import Chapter
from nodehour.result.summary import Fix, Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.serving.batch_work import BatchWork
from nodehour.serving.pooled_traffic import length_limit
from nodehour.serving.report.answer import gpus_in_words
from nodehour.serving.report.findings import check_context
from nodehour.serving.report.fixes import fix, hardware_fixes
from nodehour.serving.report.own_inputs import laid_over, own_inputs
from nodehour.text import units
from nodehour.text.hours import STEPS_PER_DAY, STEPS_PER_HOUR, Hours, clock
from nodehour.text.rounding import round_down, round_up, within

BATCH = Chapter(
    "serving_batch",
    "Batch work",
    "A night's documents run first on the replicas of uses with the same model, precision, engine, chip and term. "
    "Outside a use's hours its replicas run them at full load. Within those hours, only the room above its busiest "
    "load is used, at a pace that keeps its targets. Spares are never used, and work that must be N+1 borrows only "
    "replicas that are. GPUs are added for what is left.",
)
_BORROWED = BATCH.rule(
    "documents_on_idle_gpus",
    "Documents that idle GPUs can finish",
    "",
    "floor({rate:their mean documents per second} × {hours} × 3,600)",
)
_GPUS = BATCH.rule("gpus_added", "GPUs added", "GPUs", "{gpus:GPUs for the documents that are left}")
_HOURS = BATCH.rule(
    "hours", "Time to finish", "h", "{documents} ÷ {rate:mean documents per second, any wait included} ÷ 3,600"
)
_FINISH = BATCH.rule(
    "finish",
    "Finishes by",
    "",
    "{time:the start of its hours, plus the time to finish}",
    note="Rounded up to five minutes.",
)
_LEFT_OUT = "It runs every night. Fetching the documents, retries and loading the model are left out."
_OF_SPEED = ("serving.throughput_short", "serving.first_token_slow", "serving.user_speed_short")


def batch_sheet(work: BatchWork, of_added: Sheet | None) -> Sheet:
    sheet, inputs, hours = own_inputs(work.alone), work.service.inputs, work.hours_taken
    window, documents = inputs.daily_hours, inputs.documents_per_night or 0
    sheet.add(_GPUS if work.borrows else _GPUS._replace(label="GPUs"), work.gpus, gpus=work.gpus)
    sheet.predict(_HOURS, *hours, documents=documents, rate=documents / hours.value / units.SECONDS_PER_HOUR)
    sheet.add(_FINISH, finish_time(window, hours.value), time=finish_time(window, hours.value))
    if work.lenders:
        rate = work.borrowed_documents / window.length_hours / units.SECONDS_PER_HOUR
        sheet.add(_BORROWED, round_down(work.borrowed_documents), rate=rate, hours=window.length_hours)
        sheet.comparisons.append(f"By itself it would take {units.count(work.alone.gpus, 'GPU')}.")
    _check_window(sheet, work, window)
    _check_lenders(sheet, work)
    headline = (_GPUS.key, _FINISH.key, _HOURS.key, _BORROWED.key)
    left_out = f"{of_added.left_out} {_LEFT_OUT}" if of_added else _LEFT_OUT
    own = sheet.finish(_answer(work, window), gpus=work.gpus, headline=headline, left_out=left_out)
    if of_added is None:
        return own
    findings = tuple(each for each in of_added.findings if each.code not in _OF_SPEED)
    return laid_over(own, replace(of_added, findings=findings), is_repeat=False)


def finish_time(window: Hours, hours: float) -> str:
    steps = round_up(hours * STEPS_PER_HOUR)
    days = (steps - 1) // STEPS_PER_DAY
    return clock(window.start + steps) + f", {units.count(days, 'day')} later" * bool(days)


def _answer(work: BatchWork, window: Hours) -> str:
    documents, hours = work.service.inputs.documents_per_night or 0, work.hours_taken
    finish, earliest, latest = (finish_time(window, each) for each in hours)
    when = f"by {finish}" + f" ({earliest} to {latest})" * (earliest != latest)
    if hours.high > units.HOURS_PER_DAY:
        when = f"in {units.duration(hours.value)} ({units.duration_span(hours.low, hours.high)})"
    titles = [each.pool.title for each in work.lenders]
    idle = f"the idle GPUs of {titles[0] if len(titles) == 1 else f'{len(titles)} workloads'}" if titles else ""
    own = gpus_in_words(work.added.plan) if work.added and work.added.plan else ""
    where = f"{idle} and {own} of its own" if idle and own else own or f"{idle}, with none added"
    late = f", which misses {clock(window.start + window.steps)}" * work.is_late
    verb = "finishes" if documents == 1 else "finish"
    return f"{units.count(documents, 'document')} {verb} {when} with {work.service.model.title} on {where}{late}."


def _check_window(sheet: Worksheet, work: BatchWork, window: Hours) -> None:
    hours, allowed = work.hours_taken, f"{window} allows {units.duration(window.length_hours)}"
    if work.is_late:
        text = f"The documents take {units.duration(hours.value)}, and {allowed}."
        sheet.find("misses_window", "insufficient", text, "Add GPUs, or allow more hours.", *_fixes(work, window))
    elif not within(hours.high, window.length_hours):
        text = f"Until a benchmark confirms it, the documents could take {units.duration(hours.high)}, and {allowed}."
        cautious = fix("Size for the slow end.", confidence="cautious")
        sheet.find("count_unconfirmed", "conditional", text, "Confirm it with a benchmark.", cautious)


def _fixes(work: BatchWork, window: Hours) -> Iterator[Fix]:
    if work.added and work.added.plan:
        yield from hardware_fixes(work.added.plan)
    if (steps := round_up(work.hours_taken.value * STEPS_PER_HOUR)) <= STEPS_PER_DAY:
        yield fix(f"Allow it until {clock(window.start + steps)}.", hours=str(window._replace(steps=steps)))


def _check_lenders(sheet: Worksheet, work: BatchWork) -> None:
    longest = length_limit(work.alone.plan)
    check_context(sheet, work.service)
    if any(length_limit(each.plan) < longest for each in work.lenders):
        text = f"The replicas that it borrows should accept requests of {longest:,} tokens."
        sheet.remark("longer_than_lenders", text, "State that as the longest request of their workload.")
