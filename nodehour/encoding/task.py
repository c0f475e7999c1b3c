"""One model on one chip: its speed, and the GPU time and memory that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nodehour.catalog import Catalog, Chip
from nodehour.catalog.fitted import fitted_speed
from nodehour.encoding import speed
from nodehour.encoding.demand import TaskDemand, demand_on
from nodehour.encoding.shape import ChosenEncoder, choose_encoder
from nodehour.result.ranged import Ranged, exactly, over
from nodehour.scenario.encoding import Embedder, Encoder, Task
from nodehour.scenario.serving import Serving
from nodehour.serving.replica.work import bf16_flops_per_s
from nodehour.text.units import GB, SECONDS_PER_HOUR

# Planning figures.
BATCH_TOKENS, BATCH_CLIPS = 8_192, 32
PROCESS_GB = 2  # a process's CUDA context, kernels and allocator slack
ACTIVATION_BYTES = 32  # for each token of a batch and each unit of the hidden size


@dataclass(frozen=True)
class SizedTask:
    task: Task
    inputs: Encoder
    model: ChosenEncoder
    chip: Chip
    demand: TaskDemand
    measured_per_s: float | None  # None also where it was measured on another chip

    def time(self, tokens: float | None) -> speed.Time:
        """Returns the predicted time for a text of this length, or with None for a second of audio."""
        shape, constants = self.model.shape, fitted_speed("encoder").constants
        if tokens is None:
            return speed.speech_time(shape, self.chip, constants)
        return speed.text_time(shape, tokens, max(1, BATCH_TOKENS / tokens), self.chip, "server", constants)

    def _predicted_per_s(self, tokens: float | None) -> Ranged:
        per_s = self.time(tokens).per_s
        low, high = fitted_speed("encoder").ranges["items_per_s"].around(per_s, speed.spread(self.chip))
        at_peak = bf16_flops_per_s(self.chip) / (tokens * self.model.shape.flops_per_token(tokens)) if tokens else high
        return Ranged(per_s, low, min(high, at_peak))

    @cached_property
    def per_s(self) -> Ranged:
        """The items, or seconds of audio, that one GPU gets through while it runs nothing else."""
        return exactly(self.measured_per_s) if self.measured_per_s else self._predicted_per_s(self.demand.tokens)

    @property
    def gpu_time(self) -> Ranged:
        """The GPUs that it keeps busy at the busiest time, as a fraction."""
        return over(self.demand.per_s, self.per_s)

    @property
    def corpus(self) -> Embedder | None:
        return self.inputs if isinstance(self.inputs, Embedder) and self.inputs.corpus_passages else None

    @property
    def passages(self) -> float:
        return (self.corpus and self.corpus.corpus_passages) or 0

    @cached_property
    def passages_per_s(self) -> Ranged:
        """The corpus's passages that one GPU gets through. A measurement at another length scales the prediction."""
        assert self.corpus, "it has a corpus"
        predicted = self._predicted_per_s(self.corpus.corpus_tokens)
        if self.measured_per_s and self.corpus.corpus_tokens == self.demand.tokens:
            return self.per_s
        return predicted.times(self.per_s.value / self.time(self.demand.tokens).per_s)

    @property
    def corpus_gpu_hours(self) -> Ranged:
        return over(self.passages / SECONDS_PER_HOUR, self.passages_per_s) if self.passages else exactly(0)

    @property
    def weights_gb(self) -> float:
        return self.model.shape.weights_bytes / GB

    @property
    def batch_gb(self) -> float:
        """The activations and the cache of one batch, which holds at least one whole text."""
        shape, tokens = self.model.shape, BATCH_CLIPS * speed.WINDOW_FRAMES
        if self.demand.tokens:
            longest = max(round(self.demand.tokens), self.corpus.corpus_tokens if self.corpus else 0)
            tokens = max(BATCH_TOKENS, min(longest, shape.max_tokens or longest))
        return tokens * (ACTIVATION_BYTES * shape.hidden + shape.cache_bytes_per_token) / GB

    @property
    def memory_gb(self) -> float:
        return self.weights_gb + self.batch_gb + PROCESS_GB


def size_task(task: Task, inputs: Encoder, chip: Chip, servings: Sequence[Serving], catalog: Catalog) -> SizedTask:
    measured_on = inputs.measured_chip and catalog.chip(inputs.measured_chip, f"encoding.{task}.measured_chip").id
    measured = inputs.measured_per_s if measured_on == chip.id else None
    return SizedTask(
        task, inputs, choose_encoder(inputs, task, catalog), chip, demand_on(inputs, task, servings), measured
    )
