"""One stage's own sheet, with plain keys. The window, the term and the cost are the programme's."""

from dataclasses import replace

from nodehour.catalog.chosen import record_chip, record_model
from nodehour.result.summary import Sheet
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.stage_inputs import NOT_FOR
from nodehour.training.programme.stage import StagePlan
from nodehour.training.report import cluster_rules, lines, speed_lines
from nodehour.training.report import rules as desk
from nodehour.training.report.programme import rules
from nodehour.training.report.programme.rl_lines import add_rollouts
from nodehour.training.report.sheet import add_checks, begin_sheet
from nodehour.training.sized import SizedTraining
from nodehour.workload import Footprint

# Of the predicted speed's lines, those that are true of the training passes whatever else a stage does.
_OF_THE_PASSES = (speed_lines.STEP.key, f"{speed_lines.SPEED.prefix}.measured")
_OF_A_PLAIN_RUN = ("finish", "step", "nearest_runs")
_6ND_IS_LOW = "training.attention_beyond_6nd"  # which does not matter to a stage that is sized on its prediction


def stage_sheet(plan: StagePlan, footprint: Footprint | None) -> Sheet:
    inputs, is_plain = plan.inputs, plan.inputs.objective == "next_token"
    run = replace(plan.run, job=plan.run.job.with_inputs(gpus=plan.run.gpus))
    passes = begin_sheet(run.job, run.chip, on_prediction=bool(run.sized_on))
    if is_plain:
        lines.add_run(passes, run)
    add_checks(passes, run, footprint)
    own = Worksheet("training")
    _add_work(own, plan)
    _add_repeats(own, plan)
    base, added = (each.finish("", gpus=plan.gpus, headline=(), left_out=rules.LEFT_OUT) for each in (passes, own))
    unused = {desk.GPUS.key, "training.terms", *added.lines}
    if not is_plain:
        unused |= {
            key for key in base.results if key.startswith(speed_lines.SPEED.prefix) and key not in _OF_THE_PASSES
        }
        tables = {name: rows for name, rows in base.tables.items() if name not in _OF_A_PLAIN_RUN}
        base = replace(base, command="", comparisons=(), tables=tables)
    if inputs.objective == "grpo":
        unused |= {f"training.{name}" for name in (*NOT_FOR["grpo"], "desk_utilisation")}
    return replace(
        base,
        workload=plan.stage.title,
        comparisons=(*base.comparisons, *added.comparisons),
        assumptions={key: line for key, line in base.assumptions.items() if key not in unused} | {**added.assumptions},
        results={key: line for key, line in base.results.items() if key not in unused} | {**added.results},
        findings=(
            *added.findings,
            *(each for each in base.findings if not (run.sized_on and each.code == _6ND_IS_LOW)),
        ),
        questions=(*added.questions, *base.questions),
        tables={**base.tables, **added.tables},
    )


def sheet_without_size(sized: SizedTraining, title: str) -> Sheet:
    sheet = Worksheet("training")
    record_model(sheet, sized.job.model)
    record_chip(sheet, sized.job.inputs, sized.chip, "bf16_tflops", "per_node")
    return replace(sheet.finish("", gpus=None, headline=(), left_out=rules.LEFT_OUT), workload=title)


def _add_work(sheet: Worksheet, plan: StagePlan) -> None:
    """Adds the stage's GPUs, and the tokens and the time of an objective that is more than its training passes."""
    inputs, run, rl = plan.inputs, plan.run, plan.inputs.rl
    sheet.echo(inputs, "objective", "pairs", "repeats", "gap_days")
    if inputs.stage_gpus:
        sheet.assume(desk.GPUS.key, desk.GPUS.label, plan.gpus, desk.GPUS.unit, "stated")
    else:
        sheet.add(rules.STAGE_GPUS, plan.gpus, found=plan.gpus)
    if inputs.objective == "next_token":
        return
    if inputs.pairs:
        sheet.add(rules.TOKENS_OF_PAIRS, run.job.tokens, pairs=inputs.pairs, sequence=inputs.sequence_length)
    if inputs.objective == "grpo":
        sizes = {"steps": rl.steps, "prompts": rl.prompts, "rollouts": rl.rollouts}
        sheet.add(
            rules.TOKENS_OF_ROLLOUTS,
            run.job.tokens,
            "calculated",
            "",
            **sizes,
            prompt=rl.prompt_tokens,
            reply=rl.reply_tokens,
        )
        add_rollouts(sheet, plan)
    else:
        operands = {"passes": run.wall_clock_hours, "fraction": inputs.compute_fraction}
        if run.sized_on and (predicted := plan.predicted_run_hours) and not predicted.is_measured:
            sheet.predict(rules.DPO_HOURS, *predicted, **operands)
        else:
            sheet.add(rules.DPO_HOURS, plan.run_hours, "calculated", "", **operands)
    between = run.failures.hours_between
    sheet.add(rules.GPU_HOURS_OF_TIME, plan.gpus * plan.run_hours, gpus=plan.gpus, run=plan.run_hours)
    sheet.add(desk.NODES, run.on(plan.gpus).nodes, gpus=plan.gpus, per_node=run.chip.gpus_per_machine)
    sheet.add(cluster_rules.STOPS, plan.run_hours / between, wall_clock=plan.run_hours, between=between)


def _add_repeats(sheet: Worksheet, plan: StagePlan) -> None:
    repeats, gpus, hours = plan.inputs.repeats, plan.gpus, plan.run_hours
    if repeats > 1:
        sheet.add(rules.AT_ONCE, plan.at_once, repeats=repeats, reserved=plan.reserved, gpus=gpus)
    sheet.add(rules.STAGE_HOURS, plan.hours, repeats=repeats, at_once=plan.at_once, run=hours)
    sheet.add(rules.STAGE_GPU_HOURS, plan.gpu_hours, repeats=repeats, gpus=gpus, run=hours)
