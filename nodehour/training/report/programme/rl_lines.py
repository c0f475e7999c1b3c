"""A GRPO stage, written down as lines."""

from functools import partial

from nodehour.catalog.fitted import fitted_speed
from nodehour.result.summary import Fix, Rows
from nodehour.result.worksheet import Worksheet
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training.programme.stage import StagePlan
from nodehour.training.report.programme import rules
from nodehour.training.rl.run import TimedRollouts, samples_of
from nodehour.training.rl.step import RlStep, launch_seconds

_UNEVEN_POOLS = 2  # times as long as the other, for a pool that is worth a remark


def add_rollouts(sheet: Worksheet, plan: StagePlan) -> None:
    rl, timed = plan.inputs.rl, plan.rollouts
    separate = ("generation_share", "steps_behind") if rl.pools == "separate" else ()
    sizes = ("steps", "prompts", "rollouts", "prompt_tokens", "reply_tokens", "longest_reply_tokens")
    sheet.echo(rl, *sizes, "reference", "pools", *separate, prefix=rules.RL.prefix)
    _ask_for_sizes(sheet, plan)
    for rule, found in (
        (rules.GENERATING, plan.pools.generating),
        (rules.TRAINING, plan.pools.training),
        (rules.LONGEST, round(samples_of(rl).replies.longest_tokens)),
    ):
        sheet.add(rule, found, found=found)
    if timed is None:
        if plan.run.forecast:
            text = f"The model and its longest reply do not fit the {plan.pools.generating:,} GPUs that generate."
            advice = "Take a chip with more memory, or more GPUs if the model's heads split that many ways."
            in_fp8 = Fix("Train and generate in FP8.", {"training.precision": "fp8"})
            sheet.find("generation_short", "insufficient", text, advice, *[in_fp8] * bool(plan.run.chip.fp8_tflops))
        return
    _add_step(sheet, timed)
    operands = {"steps": rl.steps, "step": timed.step.seconds, "margin": plan.inputs.margin}
    sheet.predict(rules.RL_HOURS, *timed.hours, **operands, slowdown=timed.slowdown)
    sheet.tables["rl_step"] = partial(_phase_rows, timed.step)
    step, spread = units.figure(timed.step.seconds, 2), units.span(timed.step_s.low, timed.step_s.high)
    sheet.comparisons.append(f"An RL step takes about {step} s ({spread}). Few teams have published such times.")
    _check_balance(sheet, timed.step)


def _ask_for_sizes(sheet: Worksheet, plan: StagePlan) -> None:
    rl = plan.inputs.rl
    words = {"steps": "steps", "prompts": "prompts", "rollouts": "rollouts", "reply_tokens": "tokens per reply"}
    if guessed := {name: noun for name, noun in words.items() if not rl.stated(name)}:
        figures = ", ".join(f"{getattr(rl, name):,} {noun}" for name, noun in guessed.items())
        sheet.find(
            "rollouts_assumed", "conditional", f"Defaults stand in for the run's size: {figures}.", "State them."
        )
        sheet.ask(f"training.rl.{next(iter(guessed))}", f"How many {' and '.join(guessed.values())} will RL take?")


def _add_step(sheet: Worksheet, timed: TimedRollouts) -> None:
    step, work, constants = timed.step, timed.work, fitted_speed("rl").constants
    assert work.generation
    passes, logprobs = work.passes, step.logprob_s + step.reference_s
    sheet.add(rules.ENGINE_TP, work.generation.tp, found=work.generation.tp)
    sheet.add(
        rules.GENERATION,
        step.generation_s,
        serving=work.generation.seconds,
        slowdown=constants["generation_slowdown"],
        launches=launch_seconds(work.generation, constants),
    )
    slowdown = step.logprob_s / passes.forward_s
    sheet.add(rules.LOGPROBS, logprobs, passes=1 + work.has_reference, forward=passes.forward_s, slowdown=slowdown)
    sheet.add(rules.UPDATE, step.update_s, training=passes.update_s, slowdown=step.update_s / passes.update_s)
    sheet.add(
        rules.HANDOVER,
        step.handover_s,
        overhead=constants["step_overhead"],
        weights=work.weight_bytes / units.GB,
        rate=constants["colocated_handover" if work.is_colocated else "separate_handover"],
    )
    phases = {"generation": step.generation_s, "logprobs": logprobs, "update": step.update_s}
    rule = rules.STEP if work.is_colocated else rules.OVERLAPPED_STEP
    sheet.predict(rule, *timed.step_s, **phases, handover=step.handover_s)


def _check_balance(sheet: Worksheet, step: RlStep) -> None:
    quicker, slower = sorted((step.generation_s, step.trainer_s))
    if not step.is_colocated and not within(slower, _UNEVEN_POOLS * quicker):
        waiting, more = ("trains", "more") if step.generation_s > step.trainer_s else ("generates", "fewer")
        text = f"The pool that {waiting} waits for {units.percent(1 - quicker / slower)} of each step."
        together = Fix("Colocate the two.", {"training.rl.pools": "colocated"})
        sheet.remark("pools_uneven", text, f"Let {more} of the GPUs generate.", together)


def _phase_rows(step: RlStep) -> Rows:
    phases = {
        "Generation": step.generation_s,
        "Log-probabilities": step.logprob_s,
        "Reference model": step.reference_s,
        "Update": step.update_s,
        "Handing over": step.handover_s,
    }
    return [
        {"name": name, "amount": seconds, "text": f"{units.figure(seconds, 2)} s", "chosen": name == "Generation"}
        for name, seconds in phases.items()
        if seconds
    ]
