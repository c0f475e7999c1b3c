"""The time of an RL step against measured runs: what RL adds to the serving and the training models."""

from nodehour.evidence.rl_rows import RlCase, RlSettings, prepare
from nodehour.evidence.study import FittedConstant, Measure, Study, Values, one_by_one
from nodehour.text import units
from nodehour.training.rl.step import rl_step

MEASURES = (
    Measure("step_s", "Step time", "s"),
    Measure("generation_s", "Generation", "s", weight=0.5, range_from="step_s"),
    Measure("logprob_s", "Log-probabilities", "s", weight=0.25, range_from="step_s"),
    Measure("update_s", "Update", "s", weight=0.5),
    # It mostly repeats the step time, or the update's.
    Measure("tokens_per_s_per_gpu", "Tokens/s per GPU", "tokens/s", weight=0.1),
)
CONSTANTS = (
    FittedConstant("generation_slowdown", "ratio", "Generation's time against the serving model's", 1.2, 0.5, 5, 0.3),
    FittedConstant("spanning_launch", "ms", "A layer's launches, in a replica across the network", 0.5, 0.01, 5, 0.5),
    FittedConstant("scoring_slowdown", "ratio", "A scoring pass against a training forward pass", 1.3, 0.5, 5, 0.3),
    FittedConstant("update_slowdown", "ratio", "The update's time against the training model's", 1.2, 0.5, 5, 0.3),
    FittedConstant("uneven_routing", "ratio", "The trainer's time with experts, against even routing", 1.5, 1, 5, 0.3),
    FittedConstant("colocated_handover", "GB/s", "Of weights, as trainer and engine change places", 25, 1, 500, 0.5),
    FittedConstant("separate_handover", "GB/s", "Of weights, sent to a separate pool", 50, 1, 500, 0.5),
    FittedConstant("step_overhead", "s", "Rewards, and gathering a step's samples", 5, 0.1, 60, 0.5),
)


def _predict(case: RlCase, constants: Values) -> dict[str, float]:
    step = rl_step(case.work, constants)
    if case.work.generation is None:
        return {"update_s": step.update_s, "tokens_per_s_per_gpu": case.tokens_per_gpu / step.update_s}
    phases = {"generation_s": step.generation_s, "logprob_s": step.logprob_s, "update_s": step.update_s}
    return {"step_s": step.seconds, **phases, "tokens_per_s_per_gpu": case.tokens_per_gpu / step.seconds}


def _describe(row: RlSettings) -> str:
    pools = "trainer only" if row.scope == "trainer_only" else "colocated" if row.colocated else "separate pools"
    replies = [f"replies of {row.response_tokens:,.0f} tokens"] if row.response_tokens else []
    return ", ".join([*([units.count(row.gpus, "GPU")] if row.gpus else []), row.algorithm.upper(), pools, *replies])


STUDY = Study(
    name="rl",
    subject="RL",
    measures=MEASURES,
    constants=CONSTANTS,
    settings=RlSettings,
    prepare=prepare,
    predict=_predict,
    kind=lambda case: "experts" if case.work.passes.has_experts else "dense",
    describe=_describe,
    set_up=("name", "chip", "chip_name", "gpus", "colocated", "method", "precision"),
    spread=lambda _known: lambda _case: 1,
    has_outliers=True,
    batch=one_by_one(_predict, MEASURES),
)
