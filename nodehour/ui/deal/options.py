"""The Options tab: the named options, the frontier, and each chip's best."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from nodehour.charts.chart import PICKED, Chart
from nodehour.charts.deal import frontier_chart
from nodehour.draft.editing import Draft
from nodehour.explore.exploration import TRAINING, Exploration
from nodehour.explore.options import Option, Options
from nodehour.ui.kit import answer, binding, markup, preview
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import Html, note, tag
from nodehour.workload import ENCODING, WorkloadId

_FLAT, _PREDICTED = "The deal's speed", "Each chip's predicted speed"
Search = Callable[[Exploration], Options | None]


def adopt(draft: Draft, workload: WorkloadId, option: Option) -> None:
    use = draft.exploration.deployments.get(workload)
    with draft.one_step():
        if use and use.share < 1:
            for_all = draft.exploration.changes_for_all(workload, option)
            draft.view(use.runs_on.pools[0].workload)  # whose machines they are
            freed, said = _machines_freed(draft, workload, option)
            draft.change(freed)
            draft.apply("serving", for_all, said)
        else:
            freed, said = _machines_freed(draft, workload, option)
            draft.change({f"{workload.kind}.{path}": value for path, value in option.changes.items()} | freed, said)
    if workload == TRAINING:
        draft.modes = {}


def _machines_freed(draft: Draft, workload: WorkloadId, option: Option) -> tuple[dict[str, None], str]:
    """Returns the changes that unset machines which were fixed for the old GPUs, and the words for the adoption."""
    machines = draft.machines_path(workload.kind)
    outdated = option.outdated_machine_inputs
    freed = [
        path for name in outdated if not draft.is_example("host") and draft.is_stated(path := f"{machines}.{name}")
    ]
    return dict.fromkeys(freed), f"Adopted: {option.title}." + " Its machines are sized afresh." * bool(freed)


def options_panel(explored: Exploration, workload: WorkloadId) -> None:
    state = st.session_state
    run = explored.run if workload == TRAINING else None
    predicts = bool(run and run.forecast and run.job.inputs.speed != "predicted")
    predicted = predicts and state.get("size options by") == _PREDICTED
    search = partial(
        Exploration.options, workload=workload, every_chip=state.get("every chip", False), predicted=predicted
    )
    options = search(explored)
    if workload == ENCODING:
        note("Options are not searched for encoding. Pick another chip on the left to see its count and its cost.")
        return
    use = explored.deployments.get(workload)
    if use and use.borrows:
        note("It runs on the replicas of other workloads, so pick one of those for its options.")
        return
    if options is None:
        lacking = "the run has a size" if workload == TRAINING else "users, staff, tokens per month or GPUs are stated"
        note(f"Options are searched once {lacking}.")
        return
    if len(explored.workloads) > 1:
        now = next((f", which is now {each.amount_text}" for each in options.found if each.in_use), "")
        whom = "and the uses that share its replicas" if use and use.share < 1 else "alone"
        note(f"For {explored.reports.sheet(workload).workload or workload.kind} {whom}{now}.", "run")
    if options.picks:
        grid = st.grid(len(options.named), min_column_width=200, gap="xsmall")
        for name, option in options.named:
            with grid.container(border=True, height="stretch", gap="xsmall"):
                preview.html(f"option/{name}", explored, partial(_named_card, search, name))
                action = "Adopt this one" if " " in name else f"Adopt the {name.lower()}"
                _adopt_button(workload, name, option, action)
    else:
        note(_why_none(options), "conditional")
    if options.ranked:
        _frontier(explored, workload, options, search)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(tag("h3", "The cheapest on each chip", css="heading"), width="content")
        st.space("stretch")
        if predicts:
            st.segmented_control(
                "Size the options by",
                (_FLAT, _PREDICTED),
                default=_FLAT,
                required=True,
                key="size options by",
                label_visibility="collapsed",
            )
        st.toggle("Every chip", key="every chip")
    preview.html("by chip", explored, lambda explored: _by_chip(search(explored)))


def _why_none(options: Options) -> str:
    caveat = options.ranked[0].caveat if options.ranked else ""
    return "No option that was tried meets all that is stated." + f" The cheapest: {caveat}" * bool(caveat)


def _named_card(search: Search, name: str, explored: Exploration) -> Html | None:
    options = search(explored)
    return _card(name, option) if options and (option := dict(options.named).get(name)) else None


def _card(name: str, option: Option) -> Html:
    return tag(
        "div",
        tag("p", tag("span", name), tag("strong", option.amount_text), css="option-head"),
        tag("p", option.title, css="option-title"),
        tag("p", option.outcome, " ", option.price_note, css="quiet"),
        tag("p", option.caveat, css="option-caveat") if option.caveat else "",
    )


def _adopt_button(workload: WorkloadId, name: str, option: Option, action: str) -> None:
    label, act = "In use" if option.in_use else action, partial(adopt, current_draft(), workload, option)
    st.button(label, key=f"adopt/{name}", on_click=act, disabled=option.in_use, size="small")


def _name_of(options: Options) -> str:
    """A name for this search, which its points carry so that a click is not read as a point of the next search."""
    return str(hash(tuple((each.title, each.pace, each.in_use) for each in options.listed)))


def _frontier(explored: Exploration, workload: WorkloadId, options: Options, search: Search) -> None:
    name, listed = _name_of(options), options.listed
    places: dict[str, int | None] = st.session_state.setdefault("picked option", {})

    def pick(place: int | None) -> None:
        places.clear()
        places[name] = place

    def show_clicked() -> None:
        for point in st.session_state.frontier.selection.get(PICKED) or ():
            clicked_in, _, place = point["option"].partition("/")
            if clicked_in == name:
                pick(int(place))

    bound = binding.bind("option", partial(places.get, name), pick, clearable=True)
    with st.container(gap="xsmall"):
        place = st.selectbox(
            "Any option",
            range(len(listed)),
            None,
            lambda place: f"{listed[place].title}: {listed[place].amount_text}",
            placeholder="Any other option: pick it here, or click its point",
            label_visibility="collapsed",
            **bound,
        )
        picked = None if place is None else listed[place]
        if picked:
            with st.container(border=True, gap="xsmall"):
                st.html(_card("Picked", picked))
                _adopt_button(workload, "Picked", picked, "Adopt the one picked")

    def frontier(explored: Exploration) -> list[Chart]:
        found = search(explored)
        return [frontier_chart(found, _name_of(found), picked)] if found and found.ranked else []

    on_select = binding.as_edit(show_clicked)
    answer.chart(*preview.charts(explored, frontier), key="frontier", on_select=on_select, selection_mode=PICKED)
    ranking = "" if options.is_priced else f"With no price, only {options.chip.name} is ranked. "
    note(f"Orange points fall short. {ranking}{options.method}")


def _by_chip(options: Options | None) -> Html | None:
    if not options or not options.by_chip:
        return None
    columns = list(options.by_chip[0].cells)
    rows = (
        markup.row(
            [
                tag("span", each.chip.name, tag("span", each.caveat, " ", each.price_note, css="quiet")),
                *list(each.cells.values())[1:],
            ],
            columns,
            "chosen" if each.chip is options.chip else "",
        )
        for each in options.by_chip
    )
    return markup.table(columns, rows, "stacks")
