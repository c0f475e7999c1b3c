"""One replica under steady traffic: the mean times that requests see, and their percentiles, in closed form.

A load is given as `others`, the replies under way beside a request's own if arrivals were evenly spaced. Users at once
hold it at one less than their number. A rate raises it until the replica answers as fast as requests come.
tests/serving/test_steady.py holds these forms against a request-by-request simulation.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

from nodehour.serving.replica.timing import TimedReplica

_MILLISECOND = 1e-3
_STEP_TOKENS = 8_192
# A new request waits out half of the step under way and shares the next, and engines plan about half a step ahead.
# The fitted `steps_waited` is larger, since a benchmark's users also start together.
STEPS_WAITED = 1.5
_OVERLAP = 2 / 3  # the mean squared overlap of two replies of one length that start at random
_FEEDBACK = 1.5  # between a batch's swing at one moment (1) and its mean over a long time (2)
_NEARLY_NONE = 1e-9
_NUDGE = 1.1  # the step over which the growth of the time per token is measured


class Arrivals(NamedTuple):
    """This says how requests arrive, whatever their number."""

    is_rate: bool  # they arrive at random, whatever the replica does; otherwise each user waits for a reply
    prompt_spread: float  # the standard deviation of the prompts' lengths, over their mean
    percentile: float | None  # the share of requests that must meet the targets; None for the mean


class Latency(NamedTuple):
    first_token_s: float
    token_s: float


class SteadyState(NamedTuple):
    requests_per_s: float
    mean: Latency
    at_percentile: Latency  # at the percentile where the targets must hold


class EarlierWait(NamedTuple):
    """This is the time that a request spends in a prefill pool before it reaches the replica."""

    mean_s: float = 0
    at_percentile_s: float = 0


NO_WAIT = EarlierWait()


class OwnLengths(NamedTuple):
    """These are the lengths of some of the requests, over the means of them all."""

    prompt: float = 1
    reply: float = 1


MEAN_LENGTHS = OwnLengths()


class Delay(NamedTuple):
    mean_s: float
    variance: float

    def quantile_s(self, percentile: float) -> float:
        """Returns a quantile, by Wilson and Hilferty's form for a gamma distribution."""
        if not self.mean_s:
            return 0
        z, spread = NormalDist().inv_cdf(percentile), math.sqrt(self.variance) / self.mean_s / 3
        # Past this, rare and large delays would turn the form back, and a higher load would seem to shorten the tail.
        spread = min(spread, 0.5)
        return self.mean_s * (1 - spread**2 + z * spread) ** 3


class _SlotQueue(NamedTuple):
    """This is the wait for room in the cache. A share of the requests have one, and for those it is exponential."""

    share: float
    mean_s: float  # over all requests

    def quantile_s(self, percentile: float) -> float:
        beyond = 1 - percentile
        return self.mean_s / self.share * math.log(self.share / beyond) if self.share > beyond else 0


class SteadyReplica:
    def __init__(self, replica: TimedReplica, slots: int, arrivals: Arrivals, earlier: EarlierWait = NO_WAIT) -> None:
        self.earlier = earlier
        self.replica, self.slots, self.arrivals = replica, slots, arrivals
        self._output, self._stages = replica.work.output_tokens, replica.work.stages
        # A prompt stalls only the micro-batch that it joins, which is timed as a replica with one stage would be.
        self._stage = replica if self._stages == 1 else replica.one_stage()
        # Part of a prompt's time is fixed, so that time varies less than the prompt's length does.
        longer_s = replica.prompt_step_s(0, _NUDGE * replica.work.prompt_tokens)
        self._prompt_spread_s = (longer_s - replica.lone_prompt_s) / (_NUDGE - 1) * arrivals.prompt_spread
        self._tokens_waited = (STEPS_WAITED + replica.held_steps) * replica.accepted
        self._lone_token_s = self.decode_step_s(0)
        self._second_moment = 1 + arrivals.prompt_spread**2  # of a prompt's length, over its mean squared
        varying = 1 + min(arrivals.prompt_spread, self._prompt_spread_s / replica.lone_prompt_s) ** 2
        self._third_moment = self._second_moment * varying**2  # of a prompt's time, if lengths are lognormal
        self.most_requests_per_s = self.rate_at(slots) if arrivals.is_rate else math.inf

    def at(self, others: float, own: OwnLengths = MEAN_LENGTHS) -> SteadyState:
        """Returns the steady state. A rate needs `others` between zero and the slots; users at once each get a slot.

        The time per token is that of requests with their `own` lengths. A short reply averages over fewer stalls.
        """
        constants, own_s, percentile = self.replica.constants, self.replica.lone_prompt_s, self.arrivals.percentile
        token_s, on_a_stage = self._even_token_s(others), others / self._stages
        prefill_share = min(1 - _NEARLY_NONE, max(0, 1 - self.decode_step_s(others) / token_s))
        stall_s = prefill_share * token_s * self._output / on_a_stage if others else 0  # what one prompt adds
        api_s = constants.api_ms * _MILLISECOND + self.earlier.mean_s
        if self.arrivals.is_rate:
            rate, queue = others / (self._output * token_s), self._open_queue(prefill_share, stall_s)
            reading_s = own.prompt * stall_s + queue.mean_s
            token = self._token_among_bursts(others, token_s, prefill_share, reading_s, own.reply)
            slots = self._slot_queue(rate, rate * (stall_s + queue.mean_s + self._output * token.mean_s))
        else:
            rate = (1 + others) / (api_s + own_s + self._output * token_s)
            queue, slots = self._closed_queue(on_a_stage, stall_s), _SlotQueue(0, 0)
            stalls = prefill_share * (self._second_moment - prefill_share) * token_s * stall_s / self._output
            token = Delay(token_s, stalls / own.reply)
        turn_s = self._tokens_waited * token.mean_s * on_a_stage / (1 + on_a_stage)
        mean = Latency(api_s + turn_s + own_s + queue.mean_s + slots.mean_s, token.mean_s)
        if percentile is None:
            return SteadyState(rate, mean, mean)
        # The steps that a request waits are long just when the queue is.
        waiting_spread_s = math.sqrt(queue.variance) + turn_s * math.sqrt(token.variance) / token.mean_s
        reading = Delay(turn_s + own_s + queue.mean_s, self._prompt_spread_s**2 + waiting_spread_s**2)
        # Requests that wait for a slot take up to half of the tail that the percentile allows.
        beyond = (1 - percentile) / (1 + min(1, slots.share / (1 - percentile)))
        first_token_s = api_s + reading.quantile_s(1 - beyond) + slots.quantile_s(percentile)
        first_token_s += self.earlier.at_percentile_s - self.earlier.mean_s
        slowing = Delay(max(0, token.mean_s - self._lone_token_s), token.variance)
        return SteadyState(rate, mean, Latency(first_token_s, self._lone_token_s + slowing.quantile_s(percentile)))

    def lone_prompt_quantile_s(self, percentile: float) -> float:
        """Returns the time in which this share of the prompts are read, by a replica that runs nothing else."""
        return Delay(self.replica.lone_prompt_s, self._prompt_spread_s**2).quantile_s(percentile)

    def rate_at(self, others: float) -> float:
        """Returns the requests per second that keep `others` under way, by Little's law."""
        return others / (self._output * self._even_token_s(others))

    def batch(self, others: float) -> float:
        """Returns the batch that a request sees. A random arrival finds as many others in its micro-batch as in any."""
        return others + (self._stages if self.arrivals.is_rate else 1)

    def decode_step_s(self, others: float) -> float:
        """Returns the time of a step in which no prompt is read."""
        return sum(self.replica.step(self.batch(others), 0))

    def _even_token_s(self, others: float) -> float:
        batch, admitting_s = self.batch(others), self.replica.request_s * others / self._output
        if self._stages == 1:
            return float(self.replica.mean_step_s(batch, others) + admitting_s)
        micro_batch = max(1, batch / self._stages)
        stalls_s = self._stage.mean_step_s(micro_batch, others / self._stages) - sum(self._stage.step(micro_batch, 0))
        return float(self.decode_step_s(others) + stalls_s + admitting_s)

    def _open_queue(self, prefill_share: float, stall_s: float) -> Delay:
        """Returns the wait behind other prompts, by Pollaczek and Khinchine's formulas for lognormal lengths."""
        backlog = prefill_share / (1 - prefill_share)
        wait_s = backlog * stall_s * self._second_moment / 2
        # Prompts that share a step all wait for its end.
        shared = 1 + prefill_share / (1 + prefill_share)
        return Delay(shared * wait_s, shared**2 * (wait_s**2 + backlog * stall_s**2 * self._third_moment / 3))

    def _closed_queue(self, on_a_stage: float, stall_s: float) -> Delay:
        """Returns the same wait for users at once. Their replies end only as steps do, so they queue by the step."""
        replica = self.replica
        per_step = on_a_stage * replica.accepted / self._output
        steps = replica.work.prompt_tokens / _STEP_TOKENS / replica.work.caches
        found = per_step * steps * self._second_moment / 2 / max(_NEARLY_NONE, 1 - per_step * steps)
        wait_s = min(found, on_a_stage) * stall_s
        return Delay(wait_s, wait_s**2 + (wait_s + min(1, per_step) * stall_s) * stall_s * self._second_moment)

    def _token_among_bursts(
        self, others: float, token_s: float, prefill_share: float, reading_s: float, reply: float
    ) -> Delay:
        """Returns the time per token where arrivals bunch by chance.

        The prompts that arrive while a request's own is waiting or being read then stall its reply. Every stall and
        every further reply slows the steps, which lets still more arrive: `growth` is the strength of that feedback.
        """
        growth = math.log(self._even_token_s(_NUDGE * others) / token_s, _NUDGE)
        growth = min(1 - _NEARLY_NONE, max(prefill_share, growth))
        batch_share = growth - prefill_share
        followers_s = prefill_share * reading_s / self._output * (1 / reply + growth / (1 - growth))
        stalls = prefill_share**2 * self._second_moment / reply
        swing = stalls + batch_share * (prefill_share + _OVERLAP * batch_share)
        mean_s = token_s + followers_s
        return Delay(
            mean_s, mean_s * token_s * swing * self._stages / others / (1 - growth) ** _FEEDBACK + followers_s**2
        )

    def _slot_queue(self, rate: float, running: float) -> _SlotQueue:
        """Returns the wait for a slot. Sakasegawa's approximation gives the chance that every slot is taken."""
        load = min(1 - _NEARLY_NONE, rate / self.most_requests_per_s)
        taken = min(load, running / self.slots)
        # Replies slow down as the batch grows, so it swings as that of fewer slots with a fixed speed would.
        steadiness = math.log(load) / math.log(taken)
        share = taken ** (math.sqrt(2 * (max(1, self.slots * steadiness) + 1)) - 1)
        return _SlotQueue(share, share * (1 - steadiness / 2) / (self.most_requests_per_s * (1 - load)))
