"""A programme of stages, sized: its schedule, the one pool of GPUs that it reserves, and what it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nodehour.catalog import Catalog
from nodehour.errors import InputError
from nodehour.scenario.stages import FIRST_TITLE
from nodehour.scenario.training import Training, check_tokens
from nodehour.text.units import GB
from nodehour.training.job import Job, layout_problem
from nodehour.training.layout.candidates import LayoutProblem
from nodehour.training.measurement import measurement_for
from nodehour.training.programme.count import with_gpus_chosen
from nodehour.training.programme.schedule import Schedule
from nodehour.training.programme.stage import Stage, StagePlan
from nodehour.training.rl.run import samples_of
from nodehour.training.run import TrainingRun
from nodehour.training.sized import SizedTraining, unsized
from nodehour.training.storage import storage_in_turn
from nodehour.training.window import window_for
from nodehour.workload import GpuPool, Hosting, JobNeeds, Period, Shortfall

_SEQUENCES_IN_A_PAIR = 2
_REFERENCE_BYTES = 2  # a parameter, in BF16
_WITHOUT_WINDOW = dict.fromkeys(("weeks", "months", "shortest_months", "earliest_start", "latest_start", "deadline"))


@dataclass(frozen=True)
class Programme:
    stated: tuple[Training, ...]
    jobs: tuple[SizedTraining, ...]  # each stage's job and chip, with no run
    schedule: Schedule | None  # None while the chip's peak or a stage's length is unknown
    hosting: Hosting | None
    follows_demand = True
    monthly_tokens = None

    @cached_property
    def shortfalls(self) -> tuple[Shortfall, ...]:
        return tuple(self.schedule.shortfalls()) if self.schedule else ()

    @cached_property
    def pools(self) -> tuple[GpuPool, ...]:
        """The stages take turns on one pool, whose machines must meet the greatest need of each kind."""
        if (schedule := self.schedule) is None:
            return ()
        own = [replace(job, run=plan.run).pools[0] for job, plan in zip(self.jobs, schedule.plans, strict=True)]
        heaviest, jobs = max(own, key=lambda pool: pool.weights_gb), [pool.job for pool in own if pool.job]
        storage = storage_in_turn([(plan.run, plan.at_once) for plan in schedule.plans])
        pool = replace(
            heaviest,
            placement=heaviest.placement._replace(gpus_per_replica=schedule.gpus),
            period=Period(False, schedule.term, schedule.first_job.window.latest_start),
            load_gb_per_gpu=max(pool.load_gb_per_gpu for pool in own),
            offload_gb_per_gpu=max(map(_host_gb_per_gpu, schedule.plans)),
            each_gpu_loads_weights=any(pool.each_gpu_loads_weights for pool in own),
            caveat="",
            job=JobNeeds(max(job.spare_nodes for job in jobs), jobs[0].servers_per_rack, storage),
        )
        return (pool,)


def plan_programme(stages: Sequence[Training], catalog: Catalog, hosting: Hosting | None = None) -> Programme:
    """Returns the stages on one reservation. An error's field names its stage, where there are several."""
    jobs, ready = [], []
    for place, inputs in enumerate(stages):
        try:
            jobs.append(job := unsized(_as_a_run(_with_basis(inputs, stages[0])), catalog, hosting))
            ready.append(_stage(inputs, inputs.name or FIRST_TITLE, job) if has_length(inputs, place) else None)
        except InputError as error:
            field = error.field.replace("training", f"training.{place}", len(stages) > 1)
            raise InputError(field, error.problem) from None
    known = tuple(filter(None, ready))
    schedule = with_gpus_chosen(Schedule(known, jobs[0].job, 0)) if len(known) == len(stages) else None
    return Programme(tuple(stages), tuple(jobs), schedule, hosting)


def has_length(inputs: Training, place: int) -> bool:
    """Returns whether its work is known. The default for tokens suits only a pre-training that comes first."""
    is_pretraining = not place and inputs.method == "full" and inputs.objective == "next_token"
    return bool(inputs.given_tokens or inputs.pairs or inputs.objective == "grpo" or is_pretraining)


def _with_basis(inputs: Training, first: Training) -> Training:
    """Returns the inputs with what they take from another stage counted as stated, which is how its lines read."""
    names = [*filter(first.stated, ("chip", "bf16_tflops")), *["active_parameters"] * bool(inputs.active_parameters)]
    return inputs.model_copy(update={name: getattr(inputs, name) for name in names})


def _as_a_run(inputs: Training) -> Training:
    """Returns the inputs of the stage's training passes, with the tokens that its pairs or its rollouts come to."""
    changes: dict[str, Any] = {}
    if inputs.pairs:
        changes = {"tokens": float(inputs.pairs * _SEQUENCES_IN_A_PAIR * inputs.sequence_length)}
        check_tokens(changes["tokens"], "training.pairs")
    elif inputs.objective == "grpo":
        rl = inputs.rl
        check_tokens(rl.tokens, "training.rl.steps")
        changes = {"tokens": rl.tokens, "sequence_length": samples_of(rl).packed_tokens, "speed": "predicted"}
    return inputs.model_copy(update=changes)


def _stage(inputs: Training, title: str, sized: SizedTraining) -> Stage | None:
    chip, peak_tflops = sized.chip, inputs.bf16_tflops or sized.chip.bf16_tflops
    if inputs.objective != "next_token" and not sized.job.architecture.generates:
        raise InputError("training.objective", f"got {inputs.objective}; accepted: only for a model that writes text")
    if peak_tflops is None:
        return None
    measurement = measurement_for(sized.job, chip, sized.catalog)
    job = sized.job.with_inputs(**_WITHOUT_WINDOW, term=None)
    job = replace(job, window=window_for(job.inputs), terms=())
    problem = _for_objective(layout_problem(job, chip, peak_tflops), job)
    return Stage(inputs, title, TrainingRun(job, chip, peak_tflops, chip.gpus_per_node, problem, measurement))


def _for_objective(problem: LayoutProblem, job: Job) -> LayoutProblem:
    """Returns the problem with the objective's batch and reference model. Adapters switched off are their own."""
    inputs, setup = job.inputs, problem.setup
    has_reference = inputs.objective == "dpo" or (inputs.objective == "grpo" and inputs.rl.reference)
    if has_reference and inputs.method == "full":
        problem = problem._replace(setup=setup._replace(recipe=setup.recipe._replace(frozen_bytes=_REFERENCE_BYTES)))
    if inputs.objective == "dpo":
        return problem.with_stated({"micro_batch": inputs.layout.micro_batch or _SEQUENCES_IN_A_PAIR})
    if inputs.objective == "grpo":
        return problem._replace(step_tokens=samples_of(inputs.rl).tokens, step_tokens_per_gpu=0)
    return problem


def _host_gb_per_gpu(plan: StagePlan) -> float:
    """Returns what a GPU keeps in host RAM. A colocated trainer moves its state there during generation."""
    moves_out = plan.inputs.objective == "grpo" and plan.inputs.rl.pools == "colocated"
    return max(plan.run.offload_bytes_per_gpu, moves_out * plan.run.job.state_bytes / plan.gpus) / GB
