"""The inputs of reinforcement learning by GRPO."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.scenario.fields import ANY_CASE, Count, Inputs, Share, Switch, field

LIMIT_IN_MEAN_REPLIES = 4
_TOKEN_LIMITS = (1, 1e7)


class Rollouts(Inputs):
    """In each step the model writes several replies to each prompt, and is then trained on them."""

    steps: Count = field(
        500, "RL steps", "Rounds of generating replies and training on them.", limits=(1, 1e7), slider=(10, 20_000)
    )
    prompts: Count = field(256, "Prompts per step", "The questions that each step asks.", limits=(1, 1e6))
    rollouts: Count = field(
        16, "Rollouts per prompt", "The replies that are compared with each other.", limits=(1, 1e4)
    )
    prompt_tokens: Count = field(128, "Prompt", "The mean length of a prompt.", unit="tokens", limits=_TOKEN_LIMITS)
    reply_tokens: Count = field(
        2_048,
        "Mean reply",
        "Over the whole run, thinking included. Replies often grow as a run goes on.",
        unit="tokens",
        limits=_TOKEN_LIMITS,
    )
    longest_reply_tokens: Count | None = field(
        None,
        "Longest reply",
        f"Where a reply is cut off. A step waits for its longest. If left empty, {LIMIT_IN_MEAN_REPLIES} × the mean.",
        unit="tokens",
        limits=_TOKEN_LIMITS,
    )
    reference: Switch = field(
        True, "Reference model", "Replies are also scored by the model as it began, for a KL penalty. DAPO has none."
    )
    pools: Annotated[Literal["colocated", "separate"], ANY_CASE] = field(
        "colocated",
        "Generation and training",
        "Colocated, they take turns on the same GPUs. In separate pools they overlap, and training runs behind.",
        choices={"colocated": "Colocated", "separate": "Separate pools"},
    )
    generation_share: Share = field(
        0.5,
        "GPUs that generate",
        "In separate pools, the share of the GPUs that write the replies.",
        limits=(0.01, 0.99),
        slider=(0.1, 0.9),
    )
    steps_behind: Count = field(
        1, "Steps behind", "In separate pools, how far training may lag. More hides the longest reply.", limits=(1, 64)
    )

    @property
    def reply_limit(self) -> int:
        return self.longest_reply_tokens or LIMIT_IN_MEAN_REPLIES * self.reply_tokens

    @property
    def tokens(self) -> float:
        """Returns the tokens that the whole run trains on, prompts included."""
        return float(self.steps * self.prompts * self.rollouts * (self.prompt_tokens + self.reply_tokens))

    @model_validator(mode="after")
    def _mean_within_limit(self) -> Self:
        if self.reply_limit < self.reply_tokens:
            accepted = f"the mean reply, {self.reply_tokens:,}, or more"
            raise InputError("longest_reply_tokens", f"got {self.reply_limit:,}; accepted: {accepted}")
        return self
