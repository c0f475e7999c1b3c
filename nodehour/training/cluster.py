"""The training workload, worked out. Numbers only; its sheet is made from it afterwards."""

from dataclasses import dataclass

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import choose_model
from nodehour.scenario.training import Training, check_tokens
from nodehour.training.count import size_run
from nodehour.training.measurement import measurement_for
from nodehour.training.run import Job, TrainingRun, job_for


@dataclass(frozen=True)
class Cluster:
    """A job on its chip. There is no run while the chip's peak is unknown."""

    job: Job
    chip: Chip
    run: TrainingRun | None


def train(training: Training, catalog: Catalog) -> Cluster:
    chip = catalog.chip(training.chip, "training.chip")
    terms = tuple(catalog.term(name, "training.terms") for name in training.terms or catalog.terms)
    terms += (catalog.term(training.term, "training.term"),) if training.term else ()
    job = job_for(training, choose_model(training, catalog, "training"), terms)
    if training.flops and job.has_model:
        check_tokens(job.tokens, "training.flops", f" on {job.model.name}")
    peak_tflops = training.bf16_tflops or chip.bf16_tflops
    measurement = measurement_for(job, chip, catalog)
    return Cluster(job, chip, size_run(job, chip, peak_tflops, measurement) if peak_tflops else None)
