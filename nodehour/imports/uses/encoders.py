"""Rows of a table of uses that are for an embedder, a reranker, a guard or speech-to-text, as `encoding`."""

import re
from collections.abc import Mapping
from typing import Any

from nodehour.catalog import Catalog
from nodehour.catalog.encoder_models import encoder_models, usual_models
from nodehour.encoding.demand import PASSAGE_TOKENS, requests_per_s
from nodehour.imports.uses.demand import Workload
from nodehour.imports.uses.models import encoder_named, model_inputs
from nodehour.scenario.encoding import Encoding, SpeechToText, Task, TextEncoder
from nodehour.scenario.fields import field_spec
from nodehour.scenario.messages import validated
from nodehour.scenario.serving import Serving
from nodehour.text import units

_WORDS: dict[Task, str] = {
    "reranker": r"re-?rank\w*",
    "guard": r"guard(?:rail)?s?",
    "speech": r"speech.to.text|transcription|whisper|parakeet|\b(?:asr|stt)\b",
    "embedder": r"embed(?:der|ding)?s?\b|\bbge\b",
}
_SPARES = list(field_spec(Encoding, "redundancy").choices)
_USUAL_WINDOW = field_spec(SpeechToText, "within_hours").default


class LeftOutError(Exception):
    """The row does not give enough to size. The message says what it lacks."""


def task_of(written: str, kind: str, catalog: Catalog) -> Task | None:
    """Returns the task that a row's model and kind name, or None where it is for a language model."""
    found = encoder_named(written) or model_inputs(written, catalog)
    if found and (listed := encoder_models().get(found.get("model", "").lower())):
        return listed.task
    if found:  # a language model's row may speak of transcription, so only the whole kind counts
        return next((task for task in _WORDS if re.fullmatch(f"(?:{_WORDS[task]})(?: model)?", kind.lower())), None)
    return next((task for task in _WORDS if re.search(_WORDS[task], f"{kind} {written}".lower())), None)


def with_encoder(
    encoding: Mapping[str, Any], task: Task, written: str, row: Workload, audio_hours: float, catalog: Catalog
) -> tuple[dict[str, Any], str]:
    """Returns the encoding with one more row, which has been read as a serving workload, and how it was taken."""
    named = written or usual_models(task)[0]
    model = encoder_named(named) or model_inputs(named, catalog)
    if not model or (task == "speech" and model.get("model") not in usual_models(task)):
        raise LeftOutError(f"its model is not in the catalogue, which has {', '.join(usual_models(task))}")
    model.pop("weights", None)
    use = validated(Serving, row | {"parameters": 1e9})
    demand, said = _audio(use, audio_hours) if task == "speech" else _texts(task, use, model)
    if earlier := encoding.get(task):
        if not model.items() <= earlier.items():
            raise LeftOutError(f"a deal has one {task} model, and an earlier row names another")
        demand = _summed(earlier, demand)
        said += ", added to an earlier row"
    common: Workload = {name: row[name] for name in ("chip", "redundancy") if name in row}
    if "redundancy" in common:
        common["redundancy"] = max(use.redundancy, encoding.get("redundancy", "none"), key=_SPARES.index)
    if common.get("chip") and common["chip"] != encoding.get("chip", common["chip"]):
        del common["chip"]
        said += ", on an earlier row's chip"
    changed: dict[str, Any] = {**encoding, **common, task: model | demand}
    validated(Encoding, changed)
    name = model.get("model") or units.compact(model["parameters"])
    return changed, f"the {task} model, {name}{' (assumed)' * (not written)}, {said}"


def _audio(use: Serving, hours: float) -> tuple[dict[str, float], str]:
    if not hours:
        raise LeftOutError("speech-to-text is sized by a column of audio hours per day")
    window = {"within_hours": use.daily_hours.length_hours} if use.stated("hours") else {}
    return {"audio_hours_per_day": hours, **window}, f"for {units.figure(hours)} audio hours per day"


def _texts(task: Task, use: Serving, model: Workload) -> tuple[dict[str, float], str]:
    usual = validated(Encoding, {task: model}).models[task]
    assert isinstance(usual, TextEncoder)
    tokens = use.prompt_tokens if use.stated("prompt_tokens") else None
    of_length = f" of {tokens:,} tokens" if tokens else ""
    each = f"{units.count(round(usual.items_per_request), 'text')}{of_length} for each"
    length = {"tokens": tokens} if tokens else {}
    if not (rate := requests_per_s(use)):
        return {**length}, f"with {each} of serving's requests"
    if use.documents_per_night:
        return {"items_per_s": rate, **length}, f"with 1 text{of_length} for each document"
    return {"items_per_s": rate * usual.items_per_request, **length}, f"with {each} request"


def _summed(*demands: Mapping[str, Any]) -> dict[str, float]:
    """Returns two rows' demands as one. Their peaks are taken to coincide."""
    if all("audio_hours_per_day" in each for each in demands):
        hours = sum(each["audio_hours_per_day"] for each in demands)
        at_once = sum(each["audio_hours_per_day"] / each.get("within_hours", _USUAL_WINDOW) for each in demands)
        return {"audio_hours_per_day": hours, "within_hours": hours / at_once}
    if not all("items_per_s" in each for each in demands):
        raise LeftOutError("an earlier row has its model, and they add up only if both state a demand")
    rate = sum(each["items_per_s"] for each in demands)
    tokens = sum(each["items_per_s"] * each.get("tokens", PASSAGE_TOKENS) for each in demands)
    return {"items_per_s": rate, "tokens": round(tokens / rate)}
