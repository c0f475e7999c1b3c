"""The models beside a language model: an embedder, a reranker, a guard and speech-to-text."""

from typing import Annotated, Literal, Self, get_args

from pydantic import model_validator

from nodehour.errors import InputError
from nodehour.scenario.fields import ANY_CASE, Count, Day, Inputs, Quantity, Share, Text, field, field_spec
from nodehour.scenario.serving import Serving
from nodehour.scenario.servings import MAX_WORKLOADS
from nodehour.scenario.workload import ModelInputs

Task = Literal["embedder", "reranker", "guard", "speech"]
TASKS: tuple[Task, ...] = get_args(Task)
_REDUNDANCIES = field_spec(Serving, "redundancy").choices
_TOKENS = (1, 10_000_000)


class Encoder(ModelInputs):
    measured_per_s: Quantity | None = field(
        None,
        "Measured speed",
        "Items, or seconds of audio, that one busy GPU gets through per second. It replaces the prediction.",
        limits=(1e-3, 1e7),
    )
    measured_chip: Text | None = field(None, "Measured on", "The chip of that measurement, which holds for no other.")

    @model_validator(mode="after")
    def _measured_on_a_chip(self) -> Self:
        if self.measured_per_s and not self.measured_chip:
            raise InputError("measured_chip", "missing; accepted: the chip on which measured_per_s was measured")
        return self


class TextEncoder(Encoder):
    items_per_s: Quantity | None = field(
        None,
        "Items per second",
        "Texts read per second at the busiest time. Unless you state it, it follows the serving workloads' requests.",
        limits=(0, 1e8),
    )
    uses: tuple[Text, ...] = field(
        (),
        "Follows",
        "The names of the serving workloads whose requests it takes part in.",
        most=MAX_WORKLOADS,
    )
    items_per_request: Quantity = field(1, "Items per request", "Texts read for each request.", limits=(0.001, 10_000))
    tokens: Count | None = field(None, "Length of an item", "The mean length of a text.", unit="tokens", limits=_TOKENS)

    @model_validator(mode="after")
    def _one_demand(self) -> Self:
        if self.items_per_s is not None and self.uses:
            raise InputError("uses", "got it beside items_per_s; accepted: just one of them")
        return self


class Embedder(TextEncoder):
    corpus_passages: Quantity | None = field(
        None, "Passages to index", "The corpus, once it is cut into passages, such as 10M.", limits=(1, 1e13)
    )
    corpus_tokens: Count = field(512, "Length of a passage", "In the corpus.", unit="tokens", limits=_TOKENS)
    index_hours: Quantity | None = field(
        None, "Hours to index it", "GPUs are added until the corpus is indexed in this time.", limits=(0.01, 1e6)
    )

    @model_validator(mode="after")
    def _hours_for_a_corpus(self) -> Self:
        if self.index_hours and not self.corpus_passages:
            raise InputError("index_hours", "got it with no corpus; accepted beside corpus_passages")
        return self


class Reranker(TextEncoder):
    items_per_request: Quantity = field(
        50, "Passages per request", "Each is read with the question, and given a score.", limits=(0.001, 10_000)
    )


class Guard(TextEncoder):
    items_per_request: Quantity = field(
        2, "Checks per request", "Two is one of the prompt and one of the reply.", limits=(0.001, 10_000)
    )


class SpeechToText(Encoder):
    audio_hours_per_day: Quantity = field(
        ..., "Audio hours per day", "All the recordings of a busy day, added up.", limits=(0.001, 1e9)
    )
    within_hours: Quantity = field(
        8, "Hours to transcribe it", "The part of the day in which that audio is worked through.", limits=(0.01, 24)
    )


class Encoding(Inputs):
    """These models read their input once and are sized by throughput. They take turns on the same GPUs."""

    embedder: Embedder | None = field(None, "Embedder", "Turns questions and passages into vectors.")
    reranker: Reranker | None = field(None, "Reranker", "Puts the passages that were found in order.")
    guard: Guard | None = field(None, "Guard", "Checks prompts and replies against a policy.")
    speech: SpeechToText | None = field(None, "Speech-to-text", "Transcribes recordings.")
    chip: Text = field("h100-sxm", "Chip", "The GPU for these models. Unless you state it, it is serving's.")
    busy_share: Share = field(
        0.7,
        "Busy at most",
        "The share of a GPU's time that is planned for, so that queues stay short.",
        limits=(0.01, 0.95),
    )
    redundancy: Annotated[Literal["none", "replica", "server"], ANY_CASE] = field(
        "none",
        "Able to lose",
        "Spare GPUs. Unless you state it, it is the most that serving asks.",
        choices=_REDUNDANCIES,
    )
    term: Text | None = field(None, "Term", "How long the GPUs are reserved for. Unless you state it, it is serving's.")
    start: Day | None = field(None, "Start", "The first day of the term.")

    @model_validator(mode="after")
    def _has_a_model(self) -> Self:
        if not self.models:
            raise InputError("embedder", f"missing; accepted: at least one of {', '.join(TASKS)}")
        return self

    @property
    def models(self) -> dict[Task, Encoder]:
        return {task: each for task in TASKS if (each := getattr(self, task))}

    def beside(self, servings: tuple[Serving, ...]) -> Self:
        """Returns a copy with the defaults that the serving workloads give. They still count as not stated."""
        if not servings:
            return self
        lead = next((each for each in servings if each.preset == "rag"), servings[0])
        redundancy = max((each.redundancy for each in servings), key=list(_REDUNDANCIES).index)
        implied = {"chip": lead.chip, "term": lead.term, "start": lead.start, "redundancy": redundancy}
        return self.with_defaults({name: value for name, value in implied.items() if not self.stated(name)})
