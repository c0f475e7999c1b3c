"""Takes a serving workload's rate and lengths from a log of real requests."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from nodehour.draft.request_logs import use_request_log
from nodehour.imports.request_log import read_request_log, survey_request_log
from nodehour.scenario.request_log import RequestLog
from nodehour.text import units
from nodehour.ui.kit import markup
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.review import TABLE_TYPES, reviewed, upload_box

MAX_UPLOADED_LOG_BYTES = 200_000_000  # the server holds an upload in memory


def request_log_box() -> None:
    draft = current_draft()
    upload_box("A request log", (*TABLE_TYPES, "jsonl", "ndjson", "json", "log"), MAX_UPLOADED_LOG_BYTES, _review)
    if log := draft.value("serving.request_log"):
        note(f"Measured from {units.count(log.requests, 'request')}. The deal keeps these figures, and not the log.")
        changes = {"serving.request_log": None}
        st.button(
            "Forget the log", icon=":material/delete:", on_click=draft.change, args=(changes, "The log was forgotten.")
        )
    else:
        note("A time and two token counts for each request. It sets the rate, the lengths and the longest request.")


def _review(upload: UploadedFile, close: Callable[[], None]) -> None:
    read = reviewed(upload, survey_request_log, read_request_log)
    if read:
        markup.show_table(("Measured", "Figure"), _figures(read.log))
        for each in read.notes:
            note(each)
    if st.button("Use this log", type="primary", disabled=read is None) and read:
        with closing_dialog():
            use_request_log(current_draft(), read.log)
            close()


def _figures(log: RequestLog) -> list[tuple[str, str]]:
    inputs: dict[str, Any] = log.as_inputs
    rates = (units.figure(each, 3) for each in (log.mean_requests_per_s, log.peak_requests_per_s))
    return [
        ("Requests", f"{log.requests:,}"),
        ("Requests per second", "{} on average, and {} in the busiest minute".format(*rates)),
        ("Mean tokens", f"{inputs['prompt_tokens']:,} in and {inputs['output_tokens']:,} out"),
        ("Longest request", units.count(log.longest_context_tokens, "token")),
    ]
