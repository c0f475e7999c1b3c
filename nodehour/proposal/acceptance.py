"""The benchmark that would confirm each workload, and the figures that it must reach."""

from collections.abc import Iterator
from typing import NamedTuple

from nodehour.result.ranged import Ranged
from nodehour.result.summary import Sheet
from nodehour.serving.batch_work import BatchWork
from nodehour.serving.deployment import Deployment
from nodehour.serving.plan import ServingPlan
from nodehour.serving.replica.speed import Estimate
from nodehour.serving.replica.targets import Targets
from nodehour.sizing.reports import Reports
from nodehour.text import units
from nodehour.training.programme.schedule import Schedule
from nodehour.training.programme.sized import Programme
from nodehour.training.run import TrainingRun
from nodehour.training.sized import SizedTraining
from nodehour.workload import WorkloadId


class PassMark(NamedTuple):
    figure: str
    unit: str
    limit: float
    is_ceiling: bool
    predicted: Ranged


class AcceptanceTest(NamedTuple):
    workload: WorkloadId
    method: str
    marks: list[PassMark]
    command: str = ""
    title: str = ""  # where it covers several uses


def acceptance_tests(reports: Reports) -> Iterator[AcceptanceTest]:
    """Yields a test for each workload that has a load to carry or a time to meet, and can run at all."""
    for id, workload in reports.sized.workloads.items():
        if isinstance(workload, BatchWork):
            yield _of_batch_work(id, workload)
        elif isinstance(workload, Deployment) and (workload.plan or workload.service.load.is_stated):
            for pool in workload.pools[:1]:  # shared replicas are tested once, with all their traffic
                tests = _of_serving(id, workload.runs_on, reports.sheet(id))
                yield from (test._replace(title=pool.title) if pool.shared_with else test for test in tests)
        elif isinstance(workload, SizedTraining) and (run := workload.run_to_order):
            yield from _of_training(id, run)
        elif isinstance(workload, Programme) and workload.schedule:
            yield from _of_stages(id, workload.schedule)


def _of_serving(id: WorkloadId, deployment: Deployment, sheet: Sheet) -> Iterator[AcceptanceTest]:
    plan, inputs = deployment.plan or deployment.desk_replica, deployment.service.inputs
    if not (plan and plan.works and (estimate := plan.estimate)):
        return
    method = (
        f"Run {_set_up(plan, estimate)}, prompts of {inputs.prompt_tokens:,} tokens and replies of "
        f"{inputs.output_tokens:,}. Measure in steady traffic."
    )
    marks = list(_speed_marks(plan, estimate))
    if wanted := inputs.target_tokens_per_s:
        replicas = deployment.plan.working_replicas if deployment.plan else deployment.placement.replicas
        most = Ranged(*(plan.most_tokens_per_s(end) for end in ("expected", "cautious", "hopeful")))
        per_replica = most.times(1 / plan.working_replicas)
        marks.append(PassMark("Output per replica, at full load", "tokens/s", wanted / replicas, False, per_replica))
    if not marks:
        method += " You set no speed target, so the mark is the slow end of our prediction."
        speed = estimate.user_tokens_per_s
        marks = [PassMark("Speed per user, mean", "tokens/s", units.significant(speed.low, 2), False, speed)]
    commands = sheet.tables["benchmark"]() if "benchmark" in sheet.tables else []
    yield AcceptanceTest(id, method, marks, "\n".join(row["command"] for row in commands))


def _of_batch_work(id: WorkloadId, work: BatchWork) -> AcceptanceTest:
    inputs = work.service.inputs
    method = (
        f"Run {units.count(inputs.documents_per_night or 0, 'document')} of {inputs.prompt_tokens:,} tokens, with "
        f"replies of {inputs.output_tokens:,}, in {inputs.hours} on a usual night."
    )
    mark = PassMark("Time to finish", "h", inputs.daily_hours.length_hours, True, work.hours_taken)
    return AcceptanceTest(id, method, [mark])


def _set_up(plan: ServingPlan, estimate: Estimate) -> str:
    """Returns the GPUs and their load. Replicas that share a pool for reading prompts can only be tested together."""
    gpus, replicas, users, what = plan.shape.gpus, 1, plan.users_per_replica, "one replica"
    chips = plan.chip.name
    if prefill := plan.choice.prefill:
        replicas, what = plan.working_replicas, "the prefill and decode pools together"
        gpus = replicas * gpus + prefill.working_workers * prefill.placement.gpus_per_replica
        chips = " and ".join(dict.fromkeys((chips, prefill.worker.candidate.chip.name)))
        users = plan.users or replicas * users
    load = (
        f"{units.count(units.significant(replicas * estimate.load, 4), 'request')} per second arriving at random"
        if plan.load.is_rate
        else f"{units.count(users, 'user')} at once"
    )
    return f"{what} on {units.count(gpus, f'{chips} GPU')} with {load}"


def _speed_marks(plan: ServingPlan, estimate: Estimate) -> Iterator[PassMark]:
    """Yields the targets as they were stated, even where the plan had to ease them."""
    inputs = plan.service.inputs
    targets, at = Targets.of(inputs), inputs.percentile
    if targets.first_token_s:
        yield PassMark(f"First token, {at}", "s", targets.first_token_s, True, estimate.percentile_first_token_s)
    if targets.user_tokens_per_s:
        speed = estimate.percentile_user_tokens_per_s
        yield PassMark(f"Speed per user, {at}", "tokens/s", targets.user_tokens_per_s, False, speed)


def _of_training(id: WorkloadId, run: TrainingRun) -> Iterator[AcceptanceTest]:
    job, forecast = run.job, run.forecast
    limits = [each for each in (job.window.open_hours, run.term.hours if run.term else None) if each]
    if not (forecast and limits):
        return
    hours = min(limits)
    method = (
        f"Run your own job on all {units.count(run.gpus, f'{run.chip.name} GPU')} with sequences of "
        f"{job.inputs.sequence_length:,} tokens until its step time is steady. At this mark it finishes in "
        f"{units.duration(hours)}, with {units.percent(job.inputs.margin)} added for restarts and checkpoints."
    )
    needed = forecast.speed * forecast.hours / hours
    predicted = Ranged(forecast.speed, forecast.slow, forecast.fast)
    yield AcceptanceTest(id, method, [PassMark("Speed per GPU", "tokens/s", needed, False, predicted)])


def _of_stages(id: WorkloadId, schedule: Schedule) -> Iterator[AcceptanceTest]:
    """Yields a test that shares the time allowed among the stages, in proportion to their predicted times."""
    timed = [(plan, hours.times(plan.rounds)) for plan in schedule.plans if (hours := plan.predicted_run_hours)]
    working_hours = schedule.hours_allowed - schedule.gap_hours
    if len(timed) < len(schedule.plans) or working_hours <= 0:
        return
    slack = working_hours / sum(hours.value for _, hours in timed)
    method = (
        "Run each stage with your own code until its step time is steady, and project that over all its runs, with "
        f"its margin added. At these marks the whole finishes in {units.duration(schedule.hours_allowed)}."
    )
    marks = [
        PassMark(f"{plan.stage.title}, on {units.count(plan.gpus, 'GPU')}", "h", hours.value * slack, True, hours)
        for plan, hours in timed
    ]
    yield AcceptanceTest(id, method, marks)
