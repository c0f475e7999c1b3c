"""The training part of a summary, for a programme: the reservation's lines, and then every stage's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from nodehour.result.rules import as_written, summed
from nodehour.result.summary import Finding, Fix, Line, Sheet, worst_first
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.stages import FIRST_TITLE, OF_THE_RESERVATION
from nodehour.scenario.training import Training
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.rounding import round_up
from nodehour.training.programme.count import gpus_within
from nodehour.training.programme.schedule import Schedule, odds_of
from nodehour.training.programme.sized import Programme, has_length
from nodehour.training.report import lines
from nodehour.training.report import rules as desk
from nodehour.training.report.programme import findings, rules, tables
from nodehour.training.report.programme.headline import headline
from nodehour.training.report.programme.stage_sheet import sheet_without_size, stage_sheet
from nodehour.training.storage import storage_of
from nodehour.workload import Footprint

PROGRAMME_CHAPTERS = (rules.PROGRAMME, rules.STAGE, rules.RL)
_HEADLINE = (rules.GPUS.key, rules.PREDICTED.key, rules.GPU_HOURS.key, desk.SHARE_USED.key)


def programme_sheet(programme: Programme, footprint: Footprint | None) -> Sheet:
    sheet, schedule = Worksheet("training"), programme.schedule
    if schedule is None:
        titles = (inputs.name or FIRST_TITLE for inputs in programme.stated)
        whole = sheet.finish(_ask_what_lacks(sheet, programme), gpus=None, headline=(), left_out=rules.LEFT_OUT)
        return _with_stages(whole, [*map(sheet_without_size, programme.jobs, titles)], programme)
    _add_reservation(sheet, schedule)
    _add_times(sheet, schedule)
    _add_term(sheet, schedule)
    _add_storage(sheet, programme, schedule)
    findings.check_schedule(sheet, schedule)
    _compare(sheet, schedule)
    sheet.tables |= {"stages": partial(tables.stage_rows, schedule), "programme": partial(tables.calendar, schedule)}
    whole = sheet.finish(headline(schedule), gpus=schedule.gpus, headline=_HEADLINE, left_out=rules.LEFT_OUT)
    return _with_stages(whole, [stage_sheet(plan, footprint) for plan in schedule.plans], programme)


def _ask_what_lacks(sheet: Worksheet, programme: Programme) -> str:
    """Returns the question whose answer gives the programme a size."""
    for place, inputs in enumerate(programme.stated):
        if not has_length(inputs, place):
            title, name = inputs.name or FIRST_TITLE, "pairs" if inputs.objective == "dpo" else "tokens"
            question = f"How many {name} will {title} see?"
            sheet.find("tokens_missing", "conditional", f"{title} has no length yet.", f"State its {name}.")
            sheet.ask(_of_stage(f"training.{name}", place, programme.stated), question)
            return question
    chip = programme.jobs[0].chip
    question = f"What dense BF16 peak does {chip.name} reach?"
    sheet.find("no_peak", "conditional", f"No BF16 peak is known for {chip.name}.", "State one, in TFLOPS.")
    sheet.ask("training.bf16_tflops", question)
    return question


def _add_reservation(sheet: Worksheet, schedule: Schedule) -> None:
    inputs, per_node = schedule.first_job.inputs, schedule.chip.gpus_per_machine
    lines.add_time_allowed(sheet, schedule.first_job)
    sheet.echo(inputs, "confidence", prefix=rules.PROGRAMME.prefix)
    if inputs.gpus:
        sheet.assume(rules.GPUS.key, rules.GPUS.label, schedule.gpus, rules.GPUS.unit, "stated")
    else:
        sheet.add(rules.GPUS, schedule.gpus, found=schedule.gpus)
    sheet.add(rules.NODES, round_up(schedule.gpus / per_node), gpus=schedule.gpus, per_node=per_node)
    sheet.add(rules.GPU_HOURS, schedule.gpu_hours, each=summed(plan.gpu_hours for plan in schedule.plans))


def _add_times(sheet: Worksheet, schedule: Schedule) -> None:
    plans, gaps, start = schedule.plans, schedule.gap_hours, schedule.first_job.window.latest_start
    sheet.add(rules.GAPS, gaps, each=summed(plan.inputs.gap_days for plan in plans))
    sheet.add(rules.HOURS, schedule.hours, each=summed(plan.hours for plan in plans), gaps=gaps)
    ends = {rules.FINISH: schedule.hours}
    if predicted := schedule.predicted:
        central = summed(plan.hours_at_odds(1) for plan in plans)
        if predicted.is_measured:
            sheet.add(rules.PREDICTED, predicted.value, "measured", "Your measurement", each=central, gaps=gaps)
        else:
            sheet.predict(rules.PREDICTED, *predicted, each=central, gaps=gaps)
            confident = summed(plan.hours_at_odds(odds_of(schedule.confidence)) for plan in plans)
            sheet.add(rules.CONFIDENT, schedule.confident_hours, each=confident, gaps=gaps)
            odds = schedule.odds_within(schedule.hours_allowed)
            sheet.add(rules.CHANCE, odds / (1 + odds), odds=odds)
            ends[rules.CONFIDENT_FINISH] = schedule.confident_hours
    ends |= {desk.TERM_END: schedule.term.hours} if schedule.term else {}
    for rule, hours in ends.items():
        if start and (end := day_after(start, hours)):
            sheet.add(rule, end, start=start, hours=hours)


def _add_term(sheet: Worksheet, schedule: Schedule) -> None:
    if (term := schedule.term) is None:
        return
    lengths, reserved = (
        ", ".join(f"{each.hours:.11g}" for each in schedule.first_job.open_terms),
        schedule.gpus * term.hours,
    )
    sheet.add(rules.TERM_HOURS, term.hours, terms=lengths, needed=schedule.hours_for_term)
    sheet.add(desk.TERM, term.name, hours=term.hours)
    sheet.add(desk.RESERVED, reserved, gpus=schedule.gpus, term_hours=term.hours)
    sheet.add(desk.SHARE_USED, schedule.gpu_hours / reserved, gpu_hours=schedule.gpu_hours, reserved=reserved)


def _add_storage(sheet: Worksheet, programme: Programme, schedule: Schedule) -> None:
    job = programme.pools[0].job
    assert job
    assert job.storage
    whole, each = job.storage, [(storage_of(plan.run), plan) for plan in schedule.plans]
    last = sum(plan.inputs.repeats * plan.run.failures.checkpoint_bytes for _, plan in each) / units.TERA
    sheet.add(rules.DATASETS, whole.dataset_tb, each=summed(own.dataset_tb for own, _ in each))
    sheet.add(rules.CHECKPOINTS, whole.checkpoints_tb, last=last, others=max(0, whole.checkpoints_tb - last))
    sheet.add(rules.STORAGE, whole.total_tb, datasets=whole.dataset_tb, checkpoints=whole.checkpoints_tb)
    rates = ", ".join(as_written(own.write_gb_per_s * plan.at_once).replace(",", "") for own, plan in each)
    sheet.add(rules.WRITE, whole.write_gb_per_s, each=rates)


def _compare(sheet: Worksheet, schedule: Schedule) -> None:
    inputs = schedule.first_job.inputs
    if schedule.predicted is None:
        return
    if len(schedule.plans) > 1 or schedule.gap_hours:
        stages = [f"{plan.stage.title} {units.duration(plan.hours)}" for plan in schedule.plans]
        gaps = [f"gaps {units.duration(schedule.gap_hours)}"] if schedule.gap_hours else []
        sheet.comparisons.append(f"As planned: {', '.join([*stages, *gaps])}; {units.duration(schedule.hours)} in all.")
    if months := inputs.shortest_months:
        gpus = gpus_within(schedule, months * units.HOURS_PER_MONTH, schedule.confidence)
        takes = units.count(gpus, "GPU") if gpus else "not possible"
        sheet.comparisons.append(f"In {units.count(months, 'month')}: {takes}.")


def _with_stages(whole: Sheet, stages: Sequence[Sheet], programme: Programme) -> Sheet:
    """Returns the reservation's sheet with every stage's lines, findings and questions, each under its name."""
    assumptions, results, stated = dict(whole.assumptions), dict(whole.results), programme.stated
    found, asked, commands = list(whole.findings), list(whole.questions), []
    for place, stage in enumerate(stages):
        named = stage if len(stages) > 1 else replace(stage, workload="")
        for gathered, own in ((assumptions, stage.assumptions), (results, stage.results)):
            gathered |= {_key(key, place, named): _labelled(line, named) for key, line in own.items()}
        found += (_finding_of_stage(each, named, place, programme) for each in stage.findings)
        asked += (
            replace(each, field=_of_stage(each.field, place, stated), text=named.named(each.text))
            for each in stage.questions
        )
        commands += [f"# {named.workload}\n{stage.command}" if named.workload else stage.command] * bool(stage.command)
    return replace(
        whole,
        command="\n\n".join(commands),
        assumptions=assumptions,
        results=results,
        findings=worst_first(found),
        questions=tuple(asked),
        stages=tuple(stages),
    )


def _key(plain: str, place: int, stage: Sheet) -> str:
    return f"{stage.workload}/{plain}" if place else plain


def _labelled(line: Line, stage: Sheet) -> Line:
    label, value, unit, basis = stage.named(line.label), line.value, line.unit, line.basis
    return Line(label, value, unit, line.low, line.high, basis, line.formula, line.working, line.source)


def _finding_of_stage(finding: Finding, stage: Sheet, place: int, programme: Programme) -> Finding:
    def of_stage(fix: Fix) -> Fix:
        changes = {_of_stage(field, place, programme.stated): value for field, value in fix.changes.items()}
        return fix._replace(changes=changes)

    candidates = [*map(of_stage, finding.candidates)]
    if finding.state == "insufficient" and programme.schedule and programme.stated[0].gpus:
        candidates += findings.enough_gpus(programme.schedule)
    return replace(finding, text=stage.named(finding.text), candidates=tuple(candidates))


def _of_stage(field: str, place: int, stated: Sequence[Training]) -> str:
    """Returns the path of a field that a stage's own sheet names. The reservation's fields stay as they are."""
    name = field.removeprefix("training.")
    if name == "gpus" and stated[place].stage_gpus:
        name = "stage_gpus"
    is_shared = name.partition(".")[0] in OF_THE_RESERVATION or len(stated) == 1
    return f"training.{name}" if is_shared else f"training.{place}.{name}"
