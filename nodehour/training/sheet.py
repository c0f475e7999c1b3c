"""The training part of a summary."""

from dataclasses import dataclass
from functools import partial

from nodehour import units
from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import choose_model, record_chip, record_model
from nodehour.catalog.terms import spoken
from nodehour.rounding import within
from nodehour.scenario.training import Training
from nodehour.summary import Sheet
from nodehour.training import findings, lines, rules, tables
from nodehour.training.run import Job, Run, job_for, run_on
from nodehour.worksheet import Worksheet

TRAINING_CHAPTERS = (rules.DESK,)
_HEADLINE = (rules.GPUS.key, rules.GPU_HOURS.key, rules.WALL_CLOCK.key, rules.SHARE_USED.key)


@dataclass(frozen=True)
class Cluster:
    """A job on its chip. There is no run while the chip's peak is unknown."""

    job: Job
    chip: Chip
    run: Run | None


def train(training: Training, catalog: Catalog) -> Cluster:
    chip = catalog.chip(training.chip, "training.chip")
    terms = tuple(catalog.term(name, "training.terms") for name in training.terms or catalog.terms)
    job = job_for(training, choose_model(training, catalog, "training"), terms)
    peak_tflops = training.bf16_tflops or chip.bf16_tflops
    return Cluster(job, chip, run_on(job, chip, peak_tflops) if peak_tflops else None)


def training_sheet(cluster: Cluster, catalog: Catalog) -> Sheet:
    training, chip, run = cluster.job.inputs, cluster.chip, cluster.run
    sheet = _begin(cluster.job, chip)
    if run is None:
        question = f"What dense BF16 peak does {chip.name} reach?"
        sheet.find("no_peak", "conditional", f"No BF16 peak is known for {chip.name}.", "State one, in TFLOPS.")
        sheet.ask("training.bf16_tflops", question)
        return sheet.finish(question, gpus=None, headline=(), left_out=rules.LEFT_OUT)

    lines.add_run(sheet, run)
    findings.check_run(sheet, run)
    if training.tokens is None and training.method != "full":
        return sheet.finish(findings.ADAPTER_TOKENS_QUESTION, gpus=None, headline=(), left_out=rules.LEFT_OUT)
    sheet.tables |= {
        "by_chip": partial(tables.by_chip, run, catalog),
        "wall_clock": partial(tables.wall_clock, run),
        "terms": partial(tables.terms, run),
        "calendar": partial(tables.calendar, run),
    }
    return sheet.finish(_answer(run), gpus=run.gpus, headline=_HEADLINE, left_out=rules.LEFT_OUT)


def _begin(job: Job, chip: Chip) -> Worksheet:
    sheet = Worksheet("training")
    record_model(sheet, job.model)
    record_chip(sheet, job.inputs, chip, "bf16_tflops", "per_node")
    sheet.echo(job.inputs, "bf16_tflops")
    lines.add_job(sheet, job)
    findings.check_job(sheet, job)
    return sheet


def _answer(run: Run) -> str:
    gpus = units.count(run.gpus, f"{run.chip.name} GPU")
    s = "s" if run.gpus == 1 else ""
    time, window = units.duration(run.wall_clock_hours), run.job.window
    if run.gpus < run.gpus_for_memory:
        return f"{gpus} cannot hold this run; it needs at least {run.gpus_for_memory:,}."
    if window.closes_before_start:
        return f"The window closes before the latest start. Counted from the actual start, {gpus} take{s} {time}."
    if window.hours and not within(run.wall_clock_hours, window.hours):
        late = units.duration(run.wall_clock_hours - window.hours)
        return f"{gpus} take{s} {time}, which misses the window by {late}."
    if run.term is None:
        return f"{gpus} take{s} {time}, longer than any requested term."
    share = units.percent(run.share_used(run.term))
    return f"{gpus} finish{s and 'es'} in {time} and use{s} {share} of a {spoken(run.term)} term."
