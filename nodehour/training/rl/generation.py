"""Generating one step's replies on an inference engine, which lasts until the longest one ends."""

from typing import NamedTuple

from nodehour.catalog import Chip
from nodehour.model import WEIGHT_FORMATS, Architecture, FormatName
from nodehour.serving.batch import batch_times
from nodehour.text.rounding import round_up
from nodehour.training.rl.lengths import Replies, replies_of

_ENGINE_SHARE = 0.8  # of a GPU's memory; the rest is for activations and the trainer's own context
_ROOMY_SHARE = 0.5  # that the weights may take, in a replica that is not split any wider
_PACKING_UNIT = 256
_TENSOR_WAYS = (1, 2, 4, 8, 16, 32, 64)


class Samples(NamedTuple):
    """These are the prompts and replies of one step."""

    per_step: int  # prompts × rollouts
    prompt_tokens: float
    reply_tokens: float  # the mean
    reply_limit: float

    @property
    def tokens(self) -> float:
        return self.per_step * (self.prompt_tokens + self.reply_tokens)

    @property
    def replies(self) -> Replies:
        return replies_of(self.per_step, self.reply_tokens, self.reply_limit)

    @property
    def longest_tokens(self) -> int:
        return round(self.prompt_tokens + self.replies.longest_tokens)

    @property
    def packed_tokens(self) -> int:
        """The length of the trainer's sequences, which must hold the longest sample and split evenly."""
        return round_up(self.longest_tokens, _PACKING_UNIT)


class RolloutEngine(NamedTuple):
    model: Architecture
    weights: FormatName
    chip: Chip

    @property
    def weight_bytes(self) -> float:
        return self.model.parameters * WEIGHT_FORMATS[self.weights].bytes_per_parameter

    def sequences_held(self, tp: int, tokens: float) -> float:
        """Returns how many sequences of this length fit in the cache of a replica of `tp` GPUs."""
        free = _ENGINE_SHARE * self.chip.visible_bytes - self.weight_bytes / tp
        return free / max(1, self.model.kv_bytes(round(tokens), tp) + self.model.state_bytes_per_gpu(tp))

    def usual_tp(self, gpus: int, longest_tokens: int) -> int | None:
        """Returns the narrowest replica that leaves half the memory free, or else the widest. None fits, if None."""
        valid = (tp for tp in _TENSOR_WAYS if tp <= gpus and self.model.tp_problem(tp) is None)
        fitting = [tp for tp in valid if self.sequences_held(tp, longest_tokens) >= 1]
        roomy = (tp for tp in fitting if self.weight_bytes / tp <= _ROOMY_SHARE * self.chip.visible_bytes)
        return next(roomy, max(fitting, default=None))


class Generation(NamedTuple):
    """This is the generation of one step, at the speed of the serving model."""

    tp: int
    replicas: int
    seconds: float
    spanning_layer_steps: float  # engine steps × layers, where a replica spans the network and so runs without a graph


def generation_of(engine: RolloutEngine, samples: Samples, gpus: int, tp: int, in_flight: int = 1) -> Generation:
    """Returns the generation. The batch thins out as replies end, and those that the cache cannot hold take turns.

    A separate pool may work on the samples of several steps, `in_flight`, which then share one wait for the longest.
    """
    replies, replicas = samples.replies, max(1, gpus // tp)
    each = max(1, in_flight * samples.per_step / replicas)
    span = replies.longest_tokens / len(replies.shares_running)
    running = [max(1, each * share) for share in replies.shares_running]
    contexts = (samples.prompt_tokens + span * (place + 0.5) for place in range(len(running)))
    batches = [
        min(wanted, max(1, engine.sequences_held(tp, context)))
        for wanted, context in zip(running, contexts, strict=True)
    ]
    steps = [span * wanted / batch for wanted, batch in zip(running, batches, strict=True)]
    # The serving model times a reply at half its length.
    lengths = max(1, round(samples.prompt_tokens)), max(1, round(2 * replies.mean_place))
    times = batch_times(engine.model, engine.weights, engine.chip, tp, lengths, batches)
    seconds = each * times.prompt_s + sum(count * step_s for count, step_s in zip(steps, times.steps_s, strict=True))
    spans_network = tp > max(engine.chip.gpus_per_machine, engine.chip.link_domain_gpus or 0)
    layer_steps = spans_network * sum(steps) * len(engine.model.layers)
    return Generation(tp, replicas, seconds / in_flight, layer_steps / in_flight)
