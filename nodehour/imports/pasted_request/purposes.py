"""What a request wants done, and the choices that it names."""

from collections.abc import Iterator, Sequence

from nodehour.imports.pasted_request.mentions import Mention, Request

_CHOICES = (
    ("preset", "rag", r"rag|retrieval.augmented|(?:chat|q&a|search) (?:over|with) (?:\w+ ){0,2}(?:documents|docs)"),
    ("preset", "coding", r"coding agents?|agentic coding"),
    ("preset", "completion", r"code completion|autocomplete"),
    ("preset", "batch", r"(?:batch|offline) (?:inference|processing)|overnight (?:job|batch)"),
    ("preset", "chat", r"chat ?bots?|(?<!\ba )(?<!to )(?<!the )(?<!our )(?<!quick )(?<!let's )chat|chat assistant"),
    ("preset", "chat", r"chatgpt(?:-like|-style| alternative)|(?:private|internal) chatgpt|(?:service|support) bot"),
    ("response", "instant", r"feels? instant"),
    ("method", "qlora", r"qlora"),
    ("method", "lora", r"lora"),
    ("method", "full", r"full fine-?tun(?:e|ing)"),
    *(("weights", name, name) for name in ("bf16", "fp8", "int4")),
)
_TRAIN = (
    r"\b(?:pre-?train(?:ing)?|fine[ -]?tun(?:e|ing)|q?lora"
    r"|(?<!staff )(?<!the )train(?:ing)?"
    r"(?! (?:is|course|session|on how|for (?:our |the )?(?:\d+ )?(?:staff|engineers|admins|users))))\b"
)
_SERVE = r"\b(?:serve|serving|inference|(?<!the )host(?:ing)?|deploy)\b"
_OWN = (
    r"\b(?:already (?:have|own|bought|owned|installed)|sitting idle|(?:we|they|i) (?:own|bought)"
    r"|(?:existing|(?:we|they|i)(?: have|'ve got))(?= \d+ ?x? ?[a-z]{1,3} ?\d))\b"
)
_ONLY_SERVED = ("preset", "users", "requests_per_s")


def choices(request: Request) -> Iterator[Mention]:
    for name, value, pattern in _CHOICES:
        yield from (Mention(name, value, *match.span()) for match in request.take(rf"\b(?:{pattern})\b"))


def goals(request: Request, found: Sequence[Mention]) -> list[Mention]:
    """Returns the first words for each goal that the request speaks of."""
    names = {each.name for each in found}

    def first(goal: str, pattern: str) -> list[Mention]:
        return [Mention("goal", goal, *match.span()) for match in request.find(pattern)][:1]

    train = first("train", _TRAIN)
    serve = first("serve", _SERVE) or [
        each._replace(name="goal", value="serve") for each in found if each.name in _ONLY_SERVED
    ]
    if not train and "gpus" in names and (owned := first("owned", _OWN)):
        return owned
    if not serve and "budget" in names and names.isdisjoint(("tokens", "text_gb", "staff", "people")):
        return [each._replace(name="goal", value="budget") for each in found if each.name == "budget"]
    return train + serve[:1]
