"""The load on each model: as stated, or as the serving workloads' requests bring it."""

from collections.abc import Sequence
from typing import NamedTuple

from nodehour.scenario.encoding import Encoder, SpeechToText, Task, TextEncoder
from nodehour.scenario.presets import INSTANT_FIRST_TOKEN_S, INSTANT_TOKENS_PER_S
from nodehour.scenario.serving import Serving
from nodehour.serving.replica.load import load_of

# Planning figures.
QUESTION_TOKENS, PASSAGE_TOKENS = 64, 512


class Followed(NamedTuple):
    use: Serving
    requests_per_s: float  # 0 where the use states no demand


class TaskDemand(NamedTuple):
    per_s: float  # items, or seconds of audio, at the busiest time
    tokens: float | None  # in an item; None for speech
    followed: tuple[Followed, ...] = ()
    unknown_uses: tuple[str, ...] = ()


def requests_per_s(use: Serving) -> float:
    """Returns a use's busiest rate. Users at once each ask again as soon as a reply at the target speed has ended."""
    load = load_of(use)
    if rate := load.requests_per_s or (load.tokens_per_s or 0) / use.output_tokens:
        return rate
    reply_s = use.output_tokens / (use.user_tokens_per_s or INSTANT_TOKENS_PER_S)
    return (load.users or 0) / ((use.first_token_s or INSTANT_FIRST_TOKEN_S) + reply_s)


def usual_uses(task: Task, servings: Sequence[Serving]) -> list[Serving]:
    """Returns the uses that a model follows when it names none. Retrieval follows RAG, and batch work comes last."""
    waited_for = [each for each in servings if each.is_waited_for] or list(servings)
    return [each for each in waited_for if each.preset == "rag" and task != "guard"] or waited_for


def demand_on(model: Encoder, task: Task, servings: Sequence[Serving]) -> TaskDemand:
    if isinstance(model, SpeechToText):
        return TaskDemand(model.audio_hours_per_day / model.within_hours, None)
    assert isinstance(model, TextEncoder)
    if model.items_per_s is not None:
        return TaskDemand(model.items_per_s, model.tokens or PASSAGE_TOKENS)
    by_name = {(each.name or "Serving").casefold(): each for each in servings}
    named = dict.fromkeys(name.casefold() for name in model.uses)
    unknown = tuple(name for name in model.uses if name.casefold() not in by_name)
    # A use may have been renamed, so a name that is not found must not lower the demand.
    uses = servings if unknown else [by_name[name] for name in named] or usual_uses(task, servings)
    followed = tuple(Followed(use, requests_per_s(use)) for use in uses)
    per_s = model.items_per_request * sum(each.requests_per_s for each in followed)
    return TaskDemand(per_s, model.tokens or _usual_tokens(task, followed), followed, unknown)


def _usual_tokens(task: Task, followed: Sequence[Followed]) -> float:
    """Returns an item's mean length. A guard reads the prompt in one check and the reply in the other."""
    if task == "guard" and (rate := sum(each.requests_per_s for each in followed)):
        return round(sum(each.requests_per_s * each.use.context_tokens / 2 for each in followed) / rate)
    return QUESTION_TOKENS if task == "embedder" else PASSAGE_TOKENS
