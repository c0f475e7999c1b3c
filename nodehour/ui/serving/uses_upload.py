"""The upload of a table of uses, with a question for each model that it leaves open."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from nodehour.catalog import Catalog
from nodehour.catalog.model_names import search_labels
from nodehour.catalog.table import MAX_BYTES
from nodehour.imports.uses.demand import Workload
from nodehour.imports.uses.headings import TITLES
from nodehour.imports.uses.models import near_models
from nodehour.imports.uses.reader import UsesTable, read_uses, survey_uses, template
from nodehour.imports.uses.rows import cells_of
from nodehour.text import units
from nodehour.ui.kit import markup, widgets
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.kit.review import TABLE_TYPES, reviewed, upload_box

# It is given the rows, the inputs for rows that leave them out, and the encoding.
Take = Callable[[Sequence[Workload], Workload, Mapping[str, Any]], None]


def uses_upload(catalog: Catalog, chip: str, take: Take) -> None:
    upload_box("A table of use cases", TABLE_TYPES, MAX_BYTES, partial(_review, catalog, chip, take))


def template_button() -> None:
    widgets.download("Template", template, "use-cases.csv", help="A CSV file to fill in. Other headings are read too.")


def _review(catalog: Catalog, chip: str, take: Take, upload: UploadedFile, close: Callable[[], None]) -> None:
    table = reviewed(upload, survey_uses, partial(read_uses, catalog=catalog))
    if table is None:
        return
    for each in table.notes:
        note(each)
    models, defaults = _chosen_models(table, catalog), _chip_and_weights(catalog, chip)
    is_settled = len(models) == len(table.models_to_choose)
    if is_settled:
        rows = [cells_of({**defaults, **each}, catalog) for each in table.workloads(models)]
        columns = [column for column in rows[0] if any(row[column] for row in rows)]
        cells = ([row[column] for column in columns] for row in rows)
        markup.show_table([TITLES[column] for column in columns], cells, "tall numbers")
    if st.button(f"Size {units.count(len(table.uses), 'use')}", type="primary", disabled=not is_settled):
        with closing_dialog():
            take(table.workloads(models), defaults, table.encoding)
            close()


def _chosen_models(table: UsesTable, catalog: Catalog) -> dict[str, str]:
    labels, chosen = search_labels(catalog.models), {}
    for written in table.models_to_choose:
        asked = f"Which model is meant by “{written}”?" if written else "Which model is for the rows that name none?"
        st.html(tag("p", tag("strong", asked)))  # a widget's label would read the cell as Markdown
        ids = list(dict.fromkeys([*near_models(written, catalog), *labels]))
        key = f"uses/model/{written}"
        if picked := st.selectbox("Model", ids, None, labels.__getitem__, key, label_visibility="collapsed"):
            chosen[written] = picked
    return chosen


def _chip_and_weights(catalog: Catalog, chip: str) -> Workload:
    first, precisions = catalog.chip(chip, "chip"), widgets.field_of("serving.weights").choices
    names = {each.id: each.name for each in (first, *catalog.offered_chips())}
    grid, help = st.grid(2, min_column_width=190, gap=("xsmall", "small")), "For the rows that name none."
    chosen = {
        "chip": grid.selectbox("Chip", list(names), 0, names.__getitem__, "uses/chip", help),
        "weights": grid.selectbox(
            "Weights",
            list(precisions),
            None,
            precisions.__getitem__,
            "uses/weights",
            help,
            placeholder="The model's own",
        ),
    }
    return {name: value for name, value in chosen.items() if value}
