"""An engine's scheduler, run request by request on a replica's step times. It uses no queueing formula."""

import math
import random
from collections import deque
from itertools import count

STEP_TOKENS = 8_192


def simulate(replica, slots, spread, *, rate=None, users=None, requests=4_000, seed=1, mix=None):
    """Each request's first-token time and time per output token, once the opening fifth of the run is over.

    `mix` gives the rate of each kind of request, by its prompt and output. Then each request's kind comes back too.
    """
    chance, output, sigma = random.Random(seed), int(replica.work.output_tokens), math.sqrt(math.log1p(spread**2))
    waiting, reading, ending, times = deque(), deque(), {}, []
    now = running = 0

    def request(arrival, tokens):
        kind = chance.choices(list(mix), mix.values())[0] if mix else (replica.work.prompt_tokens, tokens)
        prompt = max(1, kind[0] * chance.lognormvariate(-(sigma**2) / 2, sigma))
        return {"arrival": arrival, "unread": prompt, "tokens": kind[1], "kind": kind}

    # Users' replies differ in length, or they would move in step for ever.
    waiting.extend(request(0, chance.randint(1, output)) for _ in range(users or 0))
    arrival = chance.expovariate(rate) if rate else math.inf
    for step in count():
        if not (waiting or reading or running):
            now = max(now, arrival)
        while arrival <= now:
            waiting.append(request(arrival, output))
            arrival += chance.expovariate(rate)
        while waiting and running + len(reading) < slots:
            reading.append(waiting.popleft())
        room, read = STEP_TOKENS, []
        while reading and room:
            taken = min(room, reading[0]["unread"])
            room, reading[0]["unread"] = room - taken, reading[0]["unread"] - taken
            if not reading[0]["unread"]:
                read.append(reading.popleft())
        prompted = STEP_TOKENS - room
        step_s = replica.prompt_step_s(running, prompted) if prompted else sum(replica.step(running, 0))
        now += step_s + len(read) * replica.request_s
        for done in ending.pop(step, ()):
            running -= 1
            token_s = (now - done["first"]) / done["tokens"]
            # The API adds its own time, and a busy engine has already planned half a step ahead.
            latency_s = replica.constants.api_ms / 1e3 + done["found_busy"] * token_s / 2
            times.append((done["first"] - done["arrival"] + latency_s, token_s, *[done["kind"]] * bool(mix)))
            if users:
                waiting.append(request(now, chance.randint(output // 2, output + output // 2)))
        for started in read:
            started["first"], started["found_busy"], running = now, running > 0, running + 1
            ending.setdefault(step + started["tokens"], []).append(started)
        if len(times) >= requests:
            break
    return tuple(zip(*times[requests // 5 :], strict=True))
