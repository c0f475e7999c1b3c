"""Check the machine behind the serving deployment."""

from nodehour.charts.host import budget_charts
from nodehour.ui import answer, widgets
from nodehour.ui.frame import sizing_page
from nodehour.ui.model_picker import model_picker

sheet, left, right = sizing_page("host")

with left:
    model_picker("serving")
    widgets.inputs("serving", "users", "prompt_tokens")
    widgets.inputs("host", "ram_gb", "cores", "port_gbps", "startup_limit_s")
    network = ("host.bytes_per_token", "host.payload_bytes", "host.arrival_window_s", "serving.user_tokens_per_s")
    widgets.section("Network", lambda: widgets.two_to_a_row(network))
    widgets.section("Start-up", lambda: widgets.inputs("host", "read_gb_per_s", "transfer_gb_per_s", "init_s"))

with right:
    answer.headline(sheet)
    answer.charts(budget_charts(sheet))
    answer.questions_and_working(sheet)
