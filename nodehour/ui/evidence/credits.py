"""Who measured what, and under which licence."""

from collections import defaultdict

import streamlit as st

from nodehour.catalog.paths import DATA
from nodehour.evidence.slmtrainbench.runs import CREDIT
from nodehour.evidence.study import read_cells, studies
from nodehour.ui.kit import markup
from nodehour.ui.kit.markup import note

_OTHER_TABLES = {"whole_runs": "Whole runs", "finetune_memory": "Fine-tuning memory", "vllm_memory": "Serving memory"}


def credits() -> None:
    note(
        "The credit belongs to those who measured. A model tabulated their figures, mostly by script and partly by "
        "transcription, and each training run's software stack is model-labelled. Only figures are reproduced."
    )
    st.html(markup.tag("p", markup.with_links(CREDIT), css="run"))
    tables = {study.title: study.rows for study in studies().values()}
    tables |= {title: read_cells(DATA / "measured" / f"{name}.csv") for name, title in _OTHER_TABLES.items()}
    sources: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
    for title, rows in tables.items():
        for row in rows:
            who = row.get("publisher") or row.get("credit") or "Not known"
            sources[who, title, row.get("licence") or "figures only"].append(row["source_url"])
    cells = (
        (*credit, f"{len(urls):,}", markup.with_links(" ".join({markup.link_name(url): url for url in urls}.values())))
        for credit, urls in sorted(sources.items(), key=lambda pair: (pair[0][0].lower(), pair[0][1]))
    )
    markup.show_table(("Measured by", "What", "Licence", "Rows", "Where"), cells, "stacks")
