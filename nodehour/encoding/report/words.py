"""A model's task and demand, in words."""

from collections.abc import Sequence

from nodehour.catalog.model_names import name_in_a_sentence
from nodehour.encoding.sized import ModelSet
from nodehour.encoding.task import SizedTask
from nodehour.scenario.encoding import Encoding, SpeechToText
from nodehour.scenario.fields import field_spec
from nodehour.text import units

_IN_A_SENTENCE = {"embedder": "an embedder", "reranker": "a reranker", "guard": "a guard", "speech": "speech-to-text"}
_ITEMS = {"embedder": "texts", "reranker": "passages", "guard": "checks"}


def label_of(task: SizedTask) -> str:
    return field_spec(Encoding, task.task).label


def listed(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def tasks_in_words(tasks: Sequence[SizedTask]) -> str:
    return listed([_IN_A_SENTENCE[each.task] for each in tasks])


def task_in_words(task: SizedTask) -> str:
    return f"{label_of(task)}: {name_in_a_sentence(task.model.name)}, for {demand_in_words(task)}"


def indexing_in_words(models: ModelSet) -> str:
    """Returns how long its corpus takes, or "" if it has none."""
    if not (models.indexing and models.indexing.passages):
        return ""
    hours = models.index_hours
    likely = "" if hours.is_measured else f" ({units.duration_span(hours.low, hours.high)})"
    return f"Indexing {units.compact(models.indexing.passages)} passages takes {units.duration(hours.value)}{likely}"


def demand_in_words(task: SizedTask) -> str:
    if isinstance(inputs := task.inputs, SpeechToText):
        audio, within = (units.count(each, "hour") for each in (inputs.audio_hours_per_day, inputs.within_hours))
        return f"{audio} of audio per day, within {within}"
    length = units.show(task.demand.tokens or 0, "tokens")
    return f"{units.figure(task.demand.per_s, 3)} {_ITEMS[task.task]} per second, of {length} each"
