"""What a training run takes as one stage of several: its name, objective, repeats and gap, and what it stores."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.scenario.fields import ANY_CASE, Count, Inputs, Quantity, Share, Text, field
from nodehour.scenario.rollouts import Rollouts
from nodehour.scenario.workload import MAX_GPUS

Objective = Literal["next_token", "dpo", "grpo"]
OBJECTIVES: dict[Objective, str] = {"next_token": "Next token", "dpo": "DPO", "grpo": "GRPO"}
# The inputs that each objective has no use for.
NOT_FOR: dict[Objective, tuple[str, ...]] = {
    "next_token": ("pairs", "rl"),
    "dpo": ("rl",),
    "grpo": ("pairs", "tokens", "text_gb", "epochs", "sequence_length", "utilisation", "speed", "measured"),
}


class StageInputs(Inputs):
    name: Text | None = field(None, "Stage name", "What this stage is called. Every stage after the first needs one.")
    objective: Annotated[Objective, ANY_CASE] = field(
        "next_token",
        "Objective",
        "Next token is pre-training and SFT. DPO learns from pairs of replies, and GRPO from replies that it writes.",
        choices=OBJECTIVES,
    )
    pairs: Count | None = field(
        None,
        "Preference pairs",
        "All the pairs that DPO will see, repeats included. Each is two sequences.",
        limits=(1, 1e11),
        slider=(1e3, 1e7),
    )
    rl: Rollouts = field(Rollouts(), "Rollouts", "The prompts, replies and pools of GRPO.")
    repeats: Count = field(1, "Repeats", "How many times the stage is run, as for ablations.", limits=(1, 10_000))
    gap_days: Quantity = field(
        0, "Gap after it", "For evaluation and decisions. The GPUs stay reserved.", unit="days", limits=(0, 3_650)
    )
    stage_gpus: Count | None = field(
        None,
        "GPUs per run",
        "Run this stage on only some of the reserved GPUs. Its repeats then run side by side.",
        unit="GPUs",
        limits=(1, MAX_GPUS),
    )
    confidence: Share = field(
        0.9,
        "Confidence",
        "The chance of finishing that the stages' GPUs and term are sized for.",
        limits=(0.5, 0.95),
        slider=(0.5, 0.95),
    )
    dataset_tb: Quantity | None = field(
        None, "Data set", "As it is stored. If left empty, 4 bytes per token, and any text.", unit="TB", limits=(0, 1e7)
    )
    checkpoints_kept: Count = field(5, "Checkpoints kept", "Whole ones, with the optimiser's state.", limits=(1, 1e5))

    @property
    def needs_programme(self) -> bool:
        """Returns whether it is more than one plain run, even with no other stage beside it."""
        return bool(
            self.objective != "next_token"
            or self.repeats > 1
            or self.gap_days
            or self.stage_gpus
            or self.stated("confidence")
        )

    @model_validator(mode="after")
    def _suits_objective(self) -> Self:
        for name in filter(self.stated, NOT_FOR[self.objective]):
            takers = " or ".join(each for each, unused in NOT_FOR.items() if name not in unused)
            raise InputError(name, f"got it with the objective {self.objective}; accepted only with {takers}")
        if self.pairs and (given := [name for name in ("tokens", "text_gb") if self.stated(name)]):
            raise InputError("pairs", f"got it beside {given[0]}; accepted: one or the other")
        return self
