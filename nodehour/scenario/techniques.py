"""The inputs that say which serving techniques a plan may use."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from nodehour.errors import InputError
from nodehour.scenario.fields import ANY_CASE, Count, Inputs, Quantity, Text, field

TECHNIQUES = {"expert_parallel": "Expert parallelism", "disaggregation": "Disaggregation", "speculation": "Speculation"}
USUAL_DRAFTS, MOST_DRAFTS = 3, 8
_Technique = Annotated[Literal["expert_parallel", "disaggregation", "speculation"], ANY_CASE]
_FIELDS_OF = {"disaggregation": ("prefill_chip",), "speculation": ("draft_tokens", "acceptance_length")}


def _once_each(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in TECHNIQUES if name in names)


class TechniqueInputs(Inputs):
    techniques: Annotated[tuple[_Technique, ...], AfterValidator(_once_each)] = field(
        ("expert_parallel",),
        "Techniques",
        "A list of any of expert_parallel, disaggregation and speculation. The plan uses one only where it saves GPUs.",
        most=2 * len(TECHNIQUES),
    )
    prefill_chip: Text | None = field(
        None, "Prefill chip", "The chip that reads prompts in a disaggregated plan, if not the one that writes replies."
    )
    draft_tokens: Count | None = field(
        None,
        "Draft tokens",
        f"The tokens that speculation guesses in each step. The best of 1 to {USUAL_DRAFTS} if not stated.",
        unit="tokens",
        limits=(1, MOST_DRAFTS),
    )
    acceptance_length: Quantity | None = field(
        None,
        "Acceptance length",
        "The tokens that a step yields, as the engine reports it for your traffic. A cautious published figure if not "
        "stated.",
        unit="tokens",
        limits=(1, MOST_DRAFTS + 1),
    )

    def implied_techniques(self) -> dict[str, Any]:
        """Returns the default of `techniques` where another technique's own inputs are stated."""
        named = tuple(name for name, fields in _FIELDS_OF.items() if any(map(self.stated, fields)))
        return {"techniques": ("expert_parallel", *named)} if named else {}

    def check_acceptance(self) -> None:
        most = (self.draft_tokens or USUAL_DRAFTS) + 1
        if self.acceptance_length and self.acceptance_length > most:
            accepted = f"up to {most}, one more than the {most - 1} of draft_tokens"
            raise InputError("acceptance_length", f"got {self.acceptance_length:g}; accepted: {accepted}")
