"""A speed that the user measured, set beside the model's for the run that it came from."""

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import choose_model
from nodehour.errors import InputError, quoted
from nodehour.scenario.cluster import Layout
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.training.job import Job, job_for, layout_problem
from nodehour.training.layout.search import search
from nodehour.training.run import Measurement, speed_at_peak

AS_RUN = ("method", "sequence_length", "precision", "stack", "savers", "layout")


def measurement_for(job: Job, planned_chip: Chip, catalog: Catalog) -> Measurement | None:
    measured = job.inputs.measured
    if measured is None or not job.has_model:
        return None
    chip = catalog.chip(measured.chip, "training.measured.chip")
    peak_tflops = (job.inputs.bf16_tflops if chip is planned_chip else None) or chip.bf16_tflops
    if peak_tflops is None:
        reason = f"got {quoted(measured.chip)}; accepted: a chip whose BF16 peak is known"
        raise InputError("training.measured.chip", reason)
    names = [name for name in AS_RUN if measured.stated(name)]
    if any(map(measured.stated, MODEL_FIELDS)):
        names += [*MODEL_FIELDS, "active_parameters"]
    inputs = job.inputs.model_copy(update={name: getattr(measured, name) for name in names})
    as_run = job_for(inputs, choose_model(inputs, catalog, "training.measured"), job.terms)
    problem = layout_problem(as_run, chip, peak_tflops)
    # The scenario's layout may not suit the measured GPUs; a search always finds one that does.
    problems = [problem, problem._replace(stated=Layout())]
    if measured.tokens_per_step and not measured.layout.global_batch:
        batch = max(1, round(measured.tokens_per_step / inputs.sequence_length))
        problems.insert(0, problem.with_stated({"global_batch": batch}))
    layout = next(found for each in problems if (found := search(each, measured.gpus).best))
    share = measured.speed / speed_at_peak(as_run, problem.setup)
    return Measurement(measured.speed, chip, problem.setup, layout, share)
