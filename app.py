"""The page frame and navigation. Run with `streamlit run app.py`, or `nodehour`."""

import gc

# Arrow would import pandas for the first chart, while Altair in another tab used the half-made module.
import pandas  # noqa: F401
import streamlit as st
from starlette.middleware import Middleware

from nodehour.catalog.paths import ROOT
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.preview.route import PREVIEW_ROUTE
from nodehour.ui.shell.frame import run_in_frame
from nodehour.ui.shell.hosting import Admission, can_open_files, raise_limits
from nodehour.ui.shell.session import first_address

PAGES = ROOT / "pages"
# At Python's usual rate, full collections come often under load, and each stops every user for a tenth of a second.
gc.set_threshold(20_000)
raise_limits()


def open_first_page() -> None:
    """Opens the page of the deal that the address holds, or else Start."""
    draft = current_draft()
    page = next((name for name in ("training", "serving") if not draft.is_example(name)), "start")
    st.switch_page(PAGES / f"{page}.py", query_params=st.query_params.to_dict())


def main() -> None:
    first_address()  # at once: a cold server is slow to open a deal, and a change of page empties the address
    # No icons: Streamlit would fetch a page's icon from Google for the browser tab.
    pages = {
        "": [
            # A default page loses its own path, so a hidden one takes the bare address and /start keeps working.
            st.Page(open_first_page, title="Start", default=True, visibility="hidden"),
            st.Page(PAGES / "start.py", title="Start"),
            st.Page(PAGES / "training.py", title="Training"),
            st.Page(PAGES / "serving.py", title="Serving"),
            st.Page(PAGES / "host.py", title="Host"),
            st.Page(PAGES / "deal.py", title="Deal"),
        ],
        "More": [
            st.Page(PAGES / "proposal.py", title="Proposal"),
            st.Page(PAGES / "cluster.py", title="Cluster"),
            st.Page(PAGES / "evidence.py", title="Evidence"),
            st.Page(PAGES / "method.py", title="Method"),
        ],
    }
    run_in_frame(st.navigation(pages, position="top"))


# With a callable, a deep link to a cold server still passes through main().
app = st.App(main, routes=[PREVIEW_ROUTE], middleware=[Middleware(Admission)])

if __name__ == "__main__":
    # Streamlit keeps the files of up to 128 closed tabs, and frees them only when another tab closes.
    app.run(config={} if can_open_files(1_000) else {"server.disconnectedSessionTTL": 0})
