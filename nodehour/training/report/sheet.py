"""The training part of a summary."""

from functools import partial

from nodehour.catalog import Chip
from nodehour.catalog.chosen import record_chip, record_model
from nodehour.result.summary import Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.text.units import count
from nodehour.training.configuration import starting_configuration
from nodehour.training.job import Job
from nodehour.training.report import (
    alternatives,
    cluster_lines,
    cluster_rules,
    cluster_tables,
    compute,
    findings,
    layout_findings,
    lines,
    memory_lines,
    published,
    rules,
    speed_findings,
    speed_lines,
    storage_lines,
    tables,
)
from nodehour.training.report.cluster_view import layout_words
from nodehour.training.report.headline import headline
from nodehour.training.run import TrainingRun
from nodehour.training.sized import SizedTraining
from nodehour.workload import Footprint

TRAINING_CHAPTERS = (
    rules.DESK,
    compute.COMPUTE,
    memory_lines.MEMORY,
    cluster_rules.CLUSTER,
    speed_lines.SPEED,
    storage_lines.STORAGE,
)
_HEADLINE = (rules.GPUS.key, rules.GPU_HOURS.key, rules.WALL_CLOCK.key, rules.SHARE_USED.key)


def training_sheet(sized: SizedTraining, footprint: Footprint | None) -> Sheet:
    training, chip, run, catalog = sized.job.inputs, sized.chip, sized.run, sized.catalog
    sheet = begin_sheet(sized.job, chip, on_prediction=bool(run and run.sized_on))
    if chip is not sized.listed_chip:
        sheet.assume("training.per_node", "GPUs per node", chip.gpus_per_node, "GPUs", "stated", "The host's machines")
        sheet.comparisons.append(f"It is planned for the host's machines, of {count(chip.gpus_per_node, 'GPU')} each.")
    if run is None:
        question = f"What dense BF16 peak does {chip.name} reach?"
        sheet.find("no_peak", "conditional", f"No BF16 peak is known for {chip.name}.", "State one, in TFLOPS.")
        sheet.ask("training.bf16_tflops", question)
        return sheet.finish(question, gpus=None, headline=(), left_out=rules.LEFT_OUT)

    lines.add_run(sheet, run)
    findings.check_run(sheet, run)
    alternatives.add_alternatives(sheet, run)
    if run.job.has_model:
        add_checks(sheet, run, footprint)
    if not sized.run_to_order:
        sheet.tables.clear()
        return sheet.finish(findings.ADAPTER_TOKENS_QUESTION, gpus=None, headline=(), left_out=rules.LEFT_OUT)
    sheet.tables |= {
        "by_chip": partial(tables.by_chip, run, catalog),
        "wall_clock": partial(tables.wall_clock, run),
        "terms": partial(tables.terms, run),
        "calendar": partial(tables.calendar, run),
    }
    if training.flops and run.job.window.hours_to_size:
        sheet.tables["gpus_by_leading_chip"] = partial(tables.gpus_by_chip, run, catalog, every_chip=False)
        sheet.tables["gpus_by_chip"] = partial(tables.gpus_by_chip, run, catalog, every_chip=True)
    return sheet.finish(headline(run), gpus=run.gpus, headline=_HEADLINE, left_out=rules.LEFT_OUT)


def sheet_of_findings(sized: SizedTraining) -> Sheet:
    """Returns a sheet with every finding and few lines, since findings are all that the trial of a fix reads."""
    run = sized.run
    if run is None or run.job.inputs.flops:  # a tender's alternatives have a finding of their own
        return training_sheet(sized, None)
    sheet = begin_sheet(sized.job, sized.chip, on_prediction=bool(run.sized_on))
    findings.check_run(sheet, run)
    compute.add_compute(sheet, run.job)
    layout_findings.check_layout(sheet, run)
    layout_findings.check_failures(sheet, run)
    if run.forecast:
        speed_findings.check_forecast(sheet, run.forecast)
    return sheet.finish("", gpus=None, headline=(), left_out="")


def add_checks(sheet: Worksheet, run: TrainingRun, footprint: Footprint | None) -> None:
    """Tests the desk's answer against the model's real shape, the GPUs' memory and measured runs."""
    compute.add_compute(sheet, run.job)
    memory_lines.add_state(sheet, run)
    layout_findings.check_layout(sheet, run)
    layout = run.layout
    if layout:
        memory_lines.add_memory(sheet, run, layout)
        cluster_lines.add_layout(sheet, run, layout)
        sheet.layout = layout_words(run, layout)
        sheet.tables |= cluster_tables.layout_tables(run, layout)
    cluster_lines.add_site(sheet, run, footprint)
    layout_findings.check_failures(sheet, run)
    storage_lines.add_storage(sheet, run)
    sheet.tables |= cluster_tables.site_tables(run)
    if forecast := run.forecast:
        speed_lines.add_forecast(sheet, forecast)
        speed_findings.check_forecast(sheet, forecast)
    sheet.command = starting_configuration(run)
    sheet.tables["published"] = partial(published.beside_published, run, forecast)


def begin_sheet(job: Job, chip: Chip, *, on_prediction: bool) -> Worksheet:
    sheet = Worksheet("training")
    if job.has_model:
        record_model(sheet, job.model)
    record_chip(sheet, job.inputs, chip, "bf16_tflops", "per_node")
    sheet.echo(job.inputs, "bf16_tflops")
    lines.add_job(sheet, job, on_prediction=on_prediction)
    findings.check_job(sheet, job)
    return sheet
