"""Twenty users on one server: how long they wait, what the server takes, and whether any sees another's deal."""

import asyncio
import json
import random
import re
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from statistics import median, quantiles
from time import perf_counter
from typing import Any
from urllib.parse import parse_qsl

from benchmarks.results import Result, duration
from benchmarks.servers import APP, SLIDERS, Server, running_server
from benchmarks.tab import Tab, open_tab
from nodehour.draft.examples import EXAMPLES
from nodehour.draft.keeping import KEPT
from nodehour.scenario.stored import unpack_token, write_token
from nodehour.ui.kit.field_text import as_typed
from nodehour.ui.kit.widgets import field_of

USERS, PERIOD_S, DURATION_S = 20, 2, 120
_UPLOADS_EVERY = 3  # users
_LONE_CHANGES = 20
_MOST_SLOWDOWN, _MOST_MB = 5, 500
_MARKER = re.compile(rb"(?:Buyer|Chip)-\d+-mark")


@dataclass
class User:
    number: int
    route: str
    tab: Tab
    markers: set[bytes]
    rng: random.Random
    waits_s: list[float] = field(default_factory=list)
    stops: list[str] = field(default_factory=list)

    async def change(self) -> None:
        """Moves the page's slider, to every stop before any comes again."""
        path = SLIDERS[self.route]
        slider = self.tab.widget(f"{path}/slider")
        if not self.stops:
            self.stops = [stop for place, stop in enumerate(slider.options) if place != slider.default[0]]
            self.rng.shuffle(self.stops)
        stop = self.stops.pop()
        start = perf_counter()
        await self.tab.preview(path.replace(".", "-"), stop)
        await self.tab.set(f"{path}/slider", string_array_value={"data": [stop]})
        self.waits_s.append(perf_counter() - start)
        held: Any = unpack_token(dict(parse_qsl(self.tab.queries[-1]))["deal"])
        for name in path.split("."):
            held = (held or {}).get(name)
        if as_typed(held, field_of(path)) != stop:
            self.tab.errors.append(f"{path} was set to {stop}, but the deal holds {held}")

    def markers_seen(self) -> set[bytes]:
        """Returns the markers in any message that the tab received, or packed for its address bar or storage."""
        packed = [token for query in self.tab.queries[1:] for name, token in parse_qsl(query) if name != KEPT]
        packed += self.tab.stored
        texts = [*self.tab.received, *(json.dumps(unpack_token(token)).encode() for token in packed)]
        return {marker for text in texts for marker in _MARKER.findall(text)}


async def _new_user(tabs: AsyncExitStack, server: Server, number: int) -> User:
    """Returns a user with a deal of their own, so that nobody's answer is in a cache from another's."""
    buyer, chip = f"Buyer-{number}-mark", f"Chip-{number}-mark"
    stated = {
        "version": 1,
        "customer": buyer,
        "training": EXAMPLES["training"] | {"parameters": 13e9 + number * 1e9, "sequence_length": 4_096 + 64 * number},
        "serving": EXAMPLES["serving"] | {"prompt_tokens": 2_000 + 50 * number},
        "host": {},
    }
    tab = await tabs.enter_async_context(open_tab(server.address, f"deal={write_token(stated)}"))
    user = User(number, list(SLIDERS)[number % len(SLIDERS)], tab, {buyer.encode()}, random.Random(number))
    if number % _UPLOADS_EVERY == 0:
        await tab.go_to("host")
        await tab.set("section/Your catalogue and prices", bool_value=True)
        rows = f"id,name,memory_gb,bandwidth_tb_s,bf16_tflops\nown-{number},{chip},{96 + number},4,900\n"
        await tab.upload("upload/Your catalogue files", "chips.csv", rows.encode())
        await tab.press("use own files")
        user.markers.add(chip.encode())
    await _look_at_chips(user)
    return user


async def _look_at_chips(user: User) -> None:
    """Training lists every chip that the tab knows, whichever page the user works on."""
    await user.tab.go_to("training")
    await user.tab.go_to(user.route)


async def _seconds_alone(server: Server) -> dict[str, float]:
    """Returns one user's median rerun on each page, less the first few, which load the page's code."""
    medians = {}
    for number in range(USERS, USERS + len(SLIDERS)):
        async with AsyncExitStack() as tabs:
            user = await _new_user(tabs, server, number)
            for _ in range(_LONE_CHANGES + 3):
                await asyncio.sleep(0.1)
                await user.change()
            medians[user.route] = median(user.waits_s[3:])
    return medians


async def _keep_changing(user: User, start: float, duration_s: int) -> None:
    """Makes one change in every period, at a random moment of it."""
    for period in range(duration_s // PERIOD_S):
        await asyncio.sleep(start + (period + user.rng.random()) * PERIOD_S - perf_counter())
        await user.change()


async def _run_together(server: Server, duration_s: int) -> tuple[list[User], int, float]:
    """Returns the users once they have finished, the most bytes that the server held, and its processor seconds."""
    async with AsyncExitStack() as tabs:
        users = [await _new_user(tabs, server, number) for number in range(USERS)]
        before_s, start, peak_bytes = server.processor_s(), perf_counter(), 0
        working = asyncio.gather(*(_keep_changing(user, start, duration_s) for user in users))
        while not working.done():
            await asyncio.wait([working], timeout=1)
            peak_bytes = max(peak_bytes, await asyncio.to_thread(server.resident_bytes))
        await working
        processor_s = server.processor_s() - before_s
        for user in users:
            await _look_at_chips(user)
    return users, peak_bytes, processor_s


def _count_leaks(users: list[User]) -> int:
    """Returns how many of others' markers users saw. It raises if one missed their own, as the search is then blind."""
    seen = [(user, user.markers_seen()) for user in users]
    for user, markers in seen:
        if missing := user.markers - markers:
            raise RuntimeError(f"user {user.number} never saw their own {missing}; errors: {user.tab.errors}")
    return sum(len(markers - user.markers) for user, markers in seen)


def crowd(port: int, duration_s: int = DURATION_S) -> Iterator[Result]:
    with running_server(APP, port) as server:
        lone_s = asyncio.run(_seconds_alone(server))
        users, peak_bytes, processor_s = asyncio.run(_run_together(server, duration_s))
        errors = [error for user in users for error in user.tab.errors]
        errors += re.findall("Traceback.*", server.log.read_text(encoding="utf-8"))
    waits_s = [wait for user in users for wait in user.waits_s]
    slowdown = quantiles((wait / lone_s[user.route] for user in users for wait in user.waits_s), n=20)[-1]
    alone = f"alone, by page: {duration(min(lone_s.values()))} to {duration(max(lone_s.values()))}"
    yield Result(
        f"{USERS} users: 95th percentile of {len(waits_s):,} reruns",
        duration(quantiles(waits_s, n=20)[-1]),
        alone,
        f"{slowdown:.2f} ×",
        f"at most {_MOST_SLOWDOWN} ×",
        slowdown <= _MOST_SLOWDOWN,
    )
    busy = f"{processor_s / duration_s:.0%} of a core"
    yield Result(f"{USERS} users: processor time per change", duration(processor_s / len(waits_s)), busy)
    peak_mb, leaks = peak_bytes / 1e6, _count_leaks(users)
    yield Result(
        f"{USERS} users: server's memory", f"{peak_mb:.0f} MB", target=f"under {_MOST_MB} MB", held=peak_mb < _MOST_MB
    )
    yield Result(f"{USERS} users: errors", str(len(errors)), "".join(errors[:1])[:80], target="none", held=not errors)
    yield Result(f"{USERS} users: others' inputs or uploads seen", str(leaks), target="none", held=not leaks)
