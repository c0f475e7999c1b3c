"""From a typed or picked entry to the new figure, in Chromium, on each sizing page."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import median

from playwright.sync_api import Page

from benchmarks.results import Result, within
from benchmarks.servers import SLIDERS
from benchmarks.sliders import REFERENCE, open_pages

_WARM_UP_TURNS, _TURNS = 1, 5
_AT_MOST_TIMES = 3
_KEYSTROKE_MS = 100  # between two keys of a fast typist, and from the press of a button to its release
_TYPED: dict[str, Callable[[int], str]] = {
    "training.tokens": lambda turn: f"{turn + 1}10B",
    "training.parameters": lambda turn: f"{turn + 1}1B",
    "serving.users": lambda turn: f"{turn + 1}10",
    "host.ram_gb": lambda turn: f"{(100, 500)[turn % 2] + turn}",  # too little and enough, which moves the answer
}


def _type(page: Page, route: str, turn: int) -> None:
    """Types a value that is new to the page into the slider's box."""
    path = SLIDERS[route]
    page.locator(f"[class*=st-key-{path.replace('.', '-')}-box] input").fill(_TYPED[path](turn))
    page.wait_for_timeout(_KEYSTROKE_MS)
    page.keyboard.press("Enter")


def _pick(page: Page, route: str, turn: int) -> None:
    """Clicks the next chip in the list."""
    page.locator("[class*='-chip-'] [role=combobox]").first.click()
    page.locator(f"[role=option][aria-posinset='{turn + 2}']").click(delay=_KEYSTROKE_MS)


def entries(port: int) -> Iterator[Result]:
    times_s: defaultdict[str, list[float]] = defaultdict(list)
    with open_pages(port) as (reference, sliders):
        for turn in range(_WARM_UP_TURNS + _TURNS):
            for kind, enter in (("Typed", _type), ("Picked", _pick)):
                reference.move() if turn < _WARM_UP_TURNS else reference.record_move()
                for route, slider in sliders.items():
                    enter(slider.page, route, turn)
                    painted = slider.page.evaluate("timesOfLastRelease()")
                    times = times_s[f"{kind} on {route.capitalize()}"]
                    if turn >= _WARM_UP_TURNS and "figure" in painted:
                        times.append(painted["figure"] / 1e3)
    reference_s = median(reference.times_s["figure"])
    for work, times in times_s.items():
        if len(times) < _TURNS / 2:
            raise RuntimeError(f"{work}: only {len(times)} entries changed the figure")
        yield within(f"{work}: new figure", median(times), REFERENCE, reference_s, _AT_MOST_TIMES)
