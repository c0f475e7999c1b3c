"""From a slider's release to the new figure, in Chromium, on each sizing page and on a page with one slider."""

import random
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.results import Result, duration, within
from benchmarks.servers import APP, SLIDERS, running_server

_HERE = Path(__file__).parent
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_WARM_UP_MOVES, _MOVES = 3, 21
REFERENCE = "one slider"
_TARGETS = {"figure": ("new figure", 2), "charts": ("charts and tables", 3)}


@dataclass
class Slider:
    page: Page
    selector: str
    stops: list[float]  # not yet visited, as shares of the track
    times_s: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def move(self) -> dict[str, float]:
        """Drags the thumb to a stop that it has not been on, and gives the milliseconds from its release."""
        page, thumb = self.page, self.page.locator(f"{self.selector} [data-testid=stSliderThumbValue]").locator("..")
        start, track = thumb.bounding_box(), thumb.locator("..").bounding_box()
        assert start and track
        y = start["y"] + start["height"] / 2
        page.mouse.move(start["x"] + start["width"] / 2, y)
        page.mouse.down()
        page.wait_for_timeout(100)
        page.mouse.move(track["x"] + track["width"] * self.stops.pop(), y)
        page.mouse.up()  # at once: a rest would give the preview a head start
        painted: dict[str, float] = page.evaluate("timesOfLastRelease()")
        return painted

    def record_move(self) -> None:
        """Moves the slider and keeps its times. A move that changes no headline figure has no time for that part."""
        for part, milliseconds in self.move().items():
            self.times_s[part].append(milliseconds / 1e3)


def open_slider(browser: Browser, address: str, path: str) -> Slider:
    page = browser.new_context(viewport={"width": 1440, "height": 900}).new_page()
    page.add_init_script(path=_HERE / "stopwatch.js")
    page.goto(address)
    selector = f"[class*=st-key-{path.replace('.', '-')}-slider]"
    handle = page.locator(f"{selector} input[type=range]")
    last, now = int(handle.get_attribute("max", timeout=60_000) or 0), int(handle.input_value())
    page.wait_for_timeout(1_500)  # the charts' scripts load after the page
    stops = [stop / last for stop in range(last + 1) if stop != now]
    random.Random(0).shuffle(stops)
    return Slider(page, selector, stops)


def chromium() -> str:
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if found is None:
        raise RuntimeError("there is no Chromium on PATH")
    return found


@contextmanager
def open_pages(port: int) -> Iterator[tuple[Slider, dict[str, Slider]]]:
    """Yields the slider of the reference page, and that of each sizing page by its route."""
    with (
        running_server(APP, port) as app,
        running_server(_HERE / "one_slider.py", port and port + 1) as bare,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=chromium(), args=_FLAGS)
        reference = open_slider(browser, bare.address, "value")
        yield (
            reference,
            {route: open_slider(browser, f"{app.address}/{route}", path) for route, path in SLIDERS.items()},
        )


def sliders(port: int) -> Iterator[Result]:
    with open_pages(port) as (reference, moved):
        for turn in range(_WARM_UP_MOVES + _MOVES):
            for slider in (each for each in (reference, *moved.values()) if each.stops):
                slider.move() if turn < _WARM_UP_MOVES else slider.record_move()
    reference_s = median(reference.times_s["figure"])
    for route, slider in moved.items():
        work = f"Slider on {route.capitalize()}"
        for part, (words, most) in _TARGETS.items():
            if len(times := slider.times_s[part]) < _MOVES / 2:
                raise RuntimeError(f"only {len(times)} moves on {route} changed its {words}")
            yield within(f"{work}: {words}", median(times), REFERENCE, reference_s, most)
        yield Result(f"{work}: end of the rerun", duration(median(slider.times_s["rerun"])))
