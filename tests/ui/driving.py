"""Running the app in process."""

import html
import re
from unittest.mock import patch

from streamlit.testing.v1 import AppTest

from nodehour.catalog.paths import ROOT
from nodehour.scenario.stored import write_token


def open_page(page, scenario=None, **address):
    app = AppTest.from_file(ROOT / "tests/ui/entry.py", default_timeout=60)
    app.query_params.update({"deal": write_token(scenario)} if scenario else address)
    # A first run looks for components in every installed package. None has any, and that takes longer than a page.
    with patch("importlib.metadata.distributions", list):
        app.run()
    return run(app.switch_page(str(ROOT / f"pages/{page}.py")))


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0].value
    return app


def widget(widgets, label):
    return next(each for each in widgets if each.label.startswith(label))


def type_in(app, label, text):
    return run(widget(app.text_input, label).set_value(text))


def expand(app, label):
    app.session_state[f"section/{label}"] = True
    return run(app)


def text_of(app):
    return html.unescape(
        re.sub(r"(?s)<script>.*?</script>|<[^>]+>", " ", " ".join(element.value for element in app.html))
    )


def figures(app):
    tiles = re.findall(r"<dt><span>(.*?)</span>.*?<dd>(.*?)</dd>", " ".join(each.value for each in app.html))
    return {html.unescape(label): html.unescape(value) for label, value in tiles}


def stated(app):
    return app.session_state.draft.stated


def choose(app, label, option):
    """Picks from a row of buttons or, where there is none with that label, from a list."""
    return run(widget([*app.segmented_control, *app.selectbox], label).set_value(option))


def plan_by(app, mode):
    return choose(expand(app, "Deadline, fixed GPUs and terms"), "Plan by", mode)


def train_by(app, method):
    return choose(expand(app, "Method, memory and speed"), "Method", method)


def load_published(app, name):
    return choose(expand(app, "Reproduce a published run"), "Published run", name)
