"""The SLMTrainBench explorer."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import streamlit as st
from streamlit.typing import UploadedFile

from nodehour.catalog.table import MAX_BYTES
from nodehour.charts.bars import named_bars
from nodehour.charts.slmtrainbench import boundary_chart, offers_chart
from nodehour.errors import InputError
from nodehour.evidence.slmtrainbench import runs
from nodehour.evidence.slmtrainbench.cost import Offer, frontier, offers
from nodehour.evidence.slmtrainbench.grid import BenchFigures, BenchGrid, GridCell
from nodehour.result.summary import Rows
from nodehour.text import units
from nodehour.ui.kit import answer, markup
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.kit.review import TABLE_TYPES, reviewed, upload_box

_LOADED = "slmtrainbench/loaded"
_SIZES_BETWEEN = (2e8, 3e8, 4e8, 6e8, 8e8, 1.3e9, 1.5e9, 3e9, 5e9, 7e9)
_LIMITS = (
    "These are warmed-up steps on made-up data, in eager PyTorch, usually timed on a single card. Never multiply "
    "them up to many GPUs, and run on the intended machine before committing. Utilisation is on 6P + 12 L h s; "
    "the extract's RTX 5090 ran above its nominal clock."
)


class _View(NamedTuple):
    axis: str
    amount: Callable[[BenchFigures], float]
    text: Callable[[BenchFigures], str]


_VIEWS = {
    "Tokens/s": _View("Tokens/s", lambda f: f.tokens_per_s, lambda f: f"{f.tokens_per_s / 1e3:.3g}k"),
    "Utilisation": _View("% of dense BF16 peak", lambda f: f.utilisation * 100, lambda f: f"{f.utilisation:.0%}"),
    "Memory": _View("GB allocated", lambda f: f.memory_gb, lambda f: f"{f.memory_gb:,.0f} GB"),
    "Best batch": _View("Sequences", lambda f: f.batch or 0, lambda f: str(f.batch or "not measured")),
}


@cache
def _extract() -> BenchGrid:
    return BenchGrid(runs.extract())


def _short(gpu: str) -> str:
    for words in ("NVIDIA ", "GeForce ", " Blackwell Server Edition", " Generation", " 80GB HBM3"):
        gpu = gpu.replace(words, "")
    return gpu


def explorer() -> None:
    left, right = st.columns([1, 2], gap="large")
    with left:
        pickers = st.container()
        grid = _data()
        with pickers:
            first = next((place for place, gpu in enumerate(grid.gpus) if "H100" in gpu), 0)
            gpu = st.selectbox("GPU", grid.gpus, first, format_func=_short, **_kept("GPU"))
            sizes = [float(f"{size:.2g}") for size in grid.models.values()]
            parameters = _stop("Model size", [*sizes, *_SIZES_BETWEEN], sizes, 1e9)
            halves = [context * 3 // 2 for context in grid.contexts]
            context = int(_stop("Context, tokens", [*grid.contexts, *halves], grid.contexts, 2_048))
            view = st.segmented_control(
                "Show", list(_VIEWS), default="Tokens/s", required=True, width="stretch", **_kept("view")
            )
        note(_LIMITS)
    with right:
        priced = offers(grid, runs.prices(), parameters, context)
        _headline(grid, gpu, parameters, context)
        if priced:
            st.html(tag("p", _cheapest(priced[0]), css="run"))
        by_gpu = _by_gpu_rows(grid, gpu, parameters, context, _VIEWS[view])
        charts = [named_bars(f"{view}, by GPU", by_gpu, _VIEWS[view].axis)] if by_gpu else []
        answer.charts(charts + [offers_chart(_offer_rows(priced))] * bool(priced))
        title = f"{view}; OOM is out of memory"
        answer.chart(boundary_chart(title, _boundary_rows(grid, gpu, _VIEWS[view])))
        _offers_table(priced)
        st.html(tag("p", markup.with_links(runs.CREDIT), css="quiet"))


def _stop(label: str, stops: list[float], measured: Iterable[float], start: float) -> float:
    """The value picked on a slider over the measured range."""
    low, high = min(measured), max(measured)
    named = {units.compact(stop, 2): stop for stop in sorted(stops) if low <= stop <= high}
    if len(named) == 1:
        return low
    nearest = min(named, key=lambda name: abs(named[name] - start))
    return named[st.select_slider(label, list(named), nearest, **_kept(label))]


def _kept(name: str) -> dict[str, Any]:
    """The options that make a widget keep its value while another tab or page is shown."""
    return {"key": f"slmtrainbench/{name}", "persist_state": "session"}


def _data() -> BenchGrid:
    """The runs to explore. The full catalogue, once loaded, stays in this browser tab alone."""
    status = st.empty()
    with st.expander("Load the full data set"):
        upload_box(runs.FILE_NAME, TABLE_TYPES, MAX_BYTES, _review)
        try:
            if st.button("Download from Hugging Face", icon=":material/download:"):
                st.session_state[_LOADED] = BenchGrid(runs.download_runs())
        except InputError as error:
            note(f"Nothing was loaded. {error}.", "error")
    grid: BenchGrid = st.session_state.get(_LOADED) or _extract()
    size = f"{units.count(grid.rows, 'row')} on {units.count(len(grid.gpus), 'GPU')}"
    with status:
        note(f"Loaded: {size}." if _LOADED in st.session_state else f"An extract of an earlier edition: {size}.")
    return grid


def _review(upload: UploadedFile, close: Callable[[], None]) -> None:
    read = reviewed(upload, runs.survey_runs, runs.read_runs)
    if st.button("Use these runs", type="primary", disabled=read is None) and read:
        with closing_dialog():
            st.session_state[_LOADED] = BenchGrid(read)
            close()


def _headline(grid: BenchGrid, gpu: str, parameters: float, context: int) -> None:
    job = f"{units.with_article(units.compact(parameters, 2))} model with a context of {context:,}"
    figures = grid.at(gpu, parameters, context)
    if figures is None:
        answer.sentence_and_figures(f"On one {_short(gpu)}, {job} lies outside the region that ran.", {})
        return
    trains = "trained" if figures.batch else "would train, by interpolation,"
    sentence = f"One {_short(gpu)} {trains} {job} at {figures.tokens_per_s:,.0f} tokens/s."
    answer.sentence_and_figures(sentence, {name: view.text(figures) for name, view in _VIEWS.items()})


def _cheapest(offer: Offer) -> str:
    gpu, cost = _short(offer.price.gpu_name), f"USD {offer.usd_per_billion:,.2f} per billion tokens"
    projected = ", projected from its speed on RunPod" * offer.is_projection
    return f"The cheapest GPU for this is the {gpu}, from {offer.price.provider}: {cost}{projected}."


def _described(figures: BenchFigures) -> str:
    batch = f"best batch {figures.batch}" if figures.batch else "interpolated"
    return f"{figures.tokens_per_s:,.0f} tokens/s, {figures.utilisation:.0%}, {figures.memory_gb:.1f} GB, {batch}"


def _by_gpu_rows(grid: BenchGrid, chosen: str, parameters: float, context: int, view: _View) -> Rows:
    rows: Rows = [
        {
            "name": _short(gpu),
            "amount": float(view.amount(figures)),
            "text": view.text(figures),
            "chosen": gpu == chosen,
        }
        for gpu in grid.gpus
        if (figures := grid.at(gpu, parameters, context))
    ]
    return sorted(rows, key=lambda row: -row["amount"])


def _boundary_rows(grid: BenchGrid, gpu: str, view: _View) -> Rows:
    cells = {
        (model, context): grid.cells.get((gpu, model, context), GridCell(None, None, None))
        for model in grid.models
        for context in grid.contexts
    }
    most = max((view.amount(cell.best) for cell in cells.values() if cell.best), default=1)
    rows = []
    for (model, context), cell in cells.items():
        facts = [
            _described(cell.best) if cell.best else "",
            f"largest batch that fitted: {cell.largest_fitting_batch}" if cell.largest_fitting_batch else "",
            f"out of memory at batch {cell.smallest_failing_batch}" if cell.smallest_failing_batch else "",
        ]
        rows.append(
            {
                "model": model,
                "context": f"{context // 1024}k" if context % 1024 == 0 else f"{context:,}",
                "state": "ran" if cell.best else "failed" if cell.out_of_memory else "unknown",
                "shade": view.amount(cell.best) / most if cell.best else 0.7 if cell.out_of_memory else 0.0,
                "text": view.text(cell.best) if cell.best else "OOM" if cell.out_of_memory else "",
                "detail": "; ".join(filter(None, facts)) or "not measured",
            }
        )
    return rows


def _offer_rows(priced: list[Offer]) -> Rows:
    best = frontier(priced)
    return [
        {
            "gpu": _short(offer.price.gpu_name),
            "provider": offer.price.provider,
            "usd": offer.usd_per_billion,
            "hours": offer.hours_per_billion,
            "on_frontier": offer in best,
        }
        for offer in priced
    ]


def _offers_table(priced: list[Offer]) -> None:
    if not priced:
        return
    columns = ("Provider", "GPU", "USD", "Hours", "USD per hour", "Price", "Basis")
    best = frontier(priced)

    def cells(offer: Offer) -> tuple[str, ...]:
        price = offer.price
        figures = f"{offer.usd_per_billion:,.2f}", f"{offer.hours_per_billion:,.1f}", f"{price.usd_per_gpu_hour:.2f}"
        basis = ("projection" if offer.is_projection else "RunPod") + ("" if price.same_board else ", like board")
        return price.provider, _short(price.gpu_name), *figures, f"{price.kind}, {price.as_of}", basis

    rows = (markup.row(cells(offer), columns, "chosen" if offer in best else "") for offer in priced)
    caption = "No other offer beats a marked one on both cost and time. Providers other than RunPod are projections."
    heading = tag("h3", "A billion tokens, by provider", css="heading")
    st.html(tag("div", heading, tag("p", caption, css="quiet"), markup.table(columns, rows, "numbers tall")))
