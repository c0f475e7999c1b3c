"""A closed-loop benchmark of a prefill pool and a decode pool. It has no branch, so the fit runs it on arrays."""

from typing import NamedTuple

from nodehour.serving.replica.technique_timing import TechniqueReplica
from nodehour.serving.replica.timing import Timing, least_of, most_of

_ROUNDS = 6  # of matching the pools' rates; each more than halves the gap, but for a saturated prefill pool
_MILLISECOND = 1e-3


class Workers(NamedTuple):
    replica: TechniqueReplica
    number: float


def pools_closed_loop(
    prefill: Workers, decode: Workers, users: float, slots: float, requests: float, median: bool = False
) -> Timing:
    """Returns the timing when all users start at once and each asks again as a reply ends. `slots` are one worker's.

    The slower pool sets the rate, and the users whom it cannot take wait for their first token.
    """
    reader, writer = prefill.replica, decode.replica
    c, output = writer.constants, writer.work.output_tokens
    each_s = reader.prefill_s / prefill.number  # between prompts, with the whole pool busy
    own_s = c.api_ms * _MILLISECOND + reader.lone_prompt_s + reader.handover_s
    shared_s, busy_users = reader.shared_step_s, users * writer.busy_share(users, requests)
    batch, busy = least_of(busy_users / decode.number, slots), 0.0
    for _ in range(_ROUNDS):
        step_s = sum(writer.step(most_of(1, batch), 0))
        token_s = step_s + writer.request_s * most_of(0, batch - 1) / output
        unqueued_s = own_s + busy * shared_s + c.steps_waited * token_s * writer.accepted + output * token_s
        # Little's law, with Pollaczek and Khinchine's wait for prompts of one length, is a quadratic in the share
        # of time for which the prefill pool is busy.
        demand_s, queue_s = busy_users * each_s, reader.prefill_s / 2 * (1 - 1 / users)
        middle_s = unqueued_s + demand_s
        busy = 2 * demand_s / (middle_s + (middle_s**2 - 4 * (unqueued_s - queue_s) * demand_s + 1e-18) ** 0.5)
        rate = least_of(busy / each_s, decode.number * slots / (output * token_s))
        batch = rate * output * token_s / decode.number
    waiting_s = busy_users / rate - output * token_s
    # The opening rush adds nothing where the queue never clears.
    opening_s = most_of(0, c.opening_wait * (users - 1) * each_s + own_s - waiting_s) * users / requests
    tokens_per_s = busy_users * output / (waiting_s + opening_s + output * token_s)
    return Timing(waiting_s + (1 - median) * opening_s, token_s, tokens_per_s)
