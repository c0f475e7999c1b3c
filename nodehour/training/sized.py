"""One training workload, sized: its run, the GPUs that it asks for, and what it lacks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.chosen import choose_model
from nodehour.scenario.training import Training, check_tokens
from nodehour.scenario.workload import MAX_GPUS
from nodehour.text.units import GB, percent
from nodehour.training.count import size_run
from nodehour.training.job import Job, job_for
from nodehour.training.layout.setup import hardware_for
from nodehour.training.measurement import measurement_for
from nodehour.training.run import TrainingRun, speed_in_words
from nodehour.training.storage import storage_of
from nodehour.workload import GpuPool, Hosting, JobNeeds, Period, Placement, Shortfall, WorkloadId, short_of

_BF16_BYTES = 2


@dataclass(frozen=True)
class SizedTraining:
    job: Job
    listed_chip: Chip
    catalog: Catalog  # in which the chip has the GPUs per node that the run is planned for
    run: TrainingRun | None  # None while the chip's peak is unknown
    follows_demand = True
    monthly_tokens = None

    @property
    def chip(self) -> Chip:
        return self.catalog.chips[self.listed_chip.id]

    @property
    def run_to_order(self) -> TrainingRun | None:
        """The run, unless it is a fine-tune of unknown length, for which a pre-training figure only stands in."""
        inputs = self.job.inputs
        return self.run if inputs.given_tokens or inputs.flops or inputs.method == "full" else None

    @cached_property
    def shortfalls(self) -> tuple[Shortfall, ...]:
        return tuple(_shortfalls(self.run)) if self.run else ()

    @cached_property
    def pools(self) -> tuple[GpuPool, ...]:
        job, run, topology = self.job, self.run_to_order, self.job.inputs.site
        if run is None:
            return ()
        hardware = hardware_for(run.chip, run.peak_tflops, job.inputs.precision, topology)
        needs = JobNeeds()
        if job.has_model:
            needs = JobNeeds(run.failures.spare_nodes, hardware.servers_per_rack, storage_of(run))
        pool = GpuPool(
            workload=WorkloadId("training"),
            chip=self.listed_chip,
            placement=Placement(1, run.gpus, run.chip.gpus_per_machine),
            period=Period(False, run.term, job.window.latest_start),
            model_name=job.model.name,
            weights_gb=_BF16_BYTES * job.model.parameters / GB,
            load_gb_per_gpu=job.state_bytes / run.gpus / GB,
            offload_gb_per_gpu=run.offload_bytes_per_gpu / GB,
            each_gpu_loads_weights=job.framework.stack == "eager",
            network_gbps=round(hardware.network_bytes_per_s * 8 / GB, 6),
            network_field="training.site.network_gbps",
            network_is_stated=topology.network_gbps is not None,
            caveat=_caveat(run),
            job=needs,
        )
        return (pool,)


def train(training: Training, catalog: Catalog, hosting: Hosting | None = None) -> SizedTraining:
    """Returns the workload, planned for the machines that `hosting` describes, or else for the chip's usual node."""
    sized = unsized(training, catalog, hosting)
    peak_tflops = training.bf16_tflops or sized.chip.bf16_tflops
    measurement = measurement_for(sized.job, sized.chip, sized.catalog)
    return replace(sized, run=size_run(sized.job, sized.chip, peak_tflops, measurement)) if peak_tflops else sized


def unsized(training: Training, catalog: Catalog, hosting: Hosting | None) -> SizedTraining:
    """Returns the workload with its job and its chip looked up, and no run yet."""
    chip = listed = catalog.chip(training.chip, "training.chip")
    if hosting and (per_node := hosting.machine_size(chip.gpus_per_machine)) != chip.gpus_per_machine:
        chip = _in_nodes_of(chip, per_node)
        catalog = replace(catalog, chips={**catalog.chips, chip.id: chip})
    terms = tuple(catalog.term(name, "training.terms") for name in training.terms or catalog.terms)
    terms += (catalog.term(training.term, "training.term"),) if training.term else ()
    job = job_for(training, choose_model(training, catalog, "training"), terms)
    if training.flops and job.has_model:
        check_tokens(job.tokens, "training.flops", f" on {job.model.name}")
    return SizedTraining(job, listed, catalog, None)


def _caveat(run: TrainingRun) -> str:
    forecast = run.sized_on
    return (
        f"Training is sized on {speed_in_words(forecast)}, a utilisation of {percent(run.utilisation)}."
        if forecast
        else ""
    )


def _in_nodes_of(chip: Chip, gpus: int) -> Chip:
    """Returns the chip in another size of node. A fast link that ended at the usual node ends at this one."""
    domain = chip.link_domain_gpus
    if domain and domain <= chip.gpus_per_node:
        domain = min(domain, gpus)
    return chip.model_copy(update={"per_node": gpus, "per_workstation": None, "link_domain_gpus": domain})


def _shortfalls(run: TrainingRun) -> Iterator[Shortfall]:
    job, window = run.job, run.job.window
    if window.closes_before_start:
        yield Shortfall("start", window.slip_hours, window.slip_hours + (window.hours or 0))
    is_late = [
        *short_of("window", run.wall_clock_hours, window.open_hours),
        *short_of("term", run.wall_clock_hours, job.terms[-1].hours),
    ]
    yield from is_late
    if not job.has_model or run.gpus > MAX_GPUS:
        return
    if run.layout is None:
        yield Shortfall("layout")
    elif not run.layout.fits:
        yield Shortfall("gpu_memory", float(run.layout.memory.total), run.chip.visible_bytes)
    elif (forecast := run.forecast) and not is_late:
        yield from short_of("speed", forecast.hours_at(forecast.fast), job.hours_allowed(window.open_hours))
