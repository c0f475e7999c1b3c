"""The definitions of the lines of growth and total cost."""

from nodehour.cost.report import rules
from nodehour.cost.report.rules import MONEY
from nodehour.result.rules import Chapter

TCO = Chapter(
    "deal_tco",
    "Growth and total cost",
    "Each year is sized for its own share of the demand. Hardware is bought when it is first needed, is never sold "
    "back, and is replaced after its life. A year's lines have `year N/` in front, and the plain key is their sum. "
    "Prices do not change over the years.",
)
_TOPPED_UP = "{each:what the year needs − what is held and within its life}"
_BY_YEAR = "{each:the sum of the years}"

GPUS = TCO.rule("gpus", "GPUs in use", "GPUs", "{gpus:the deal's GPUs, sized for the year's demand}")
GPUS_BOUGHT = TCO.rule("gpus_bought", "GPUs bought", "GPUs", _TOPPED_UP, note="Boards come whole.")
PARTS = {
    "machines": TCO.rule(
        "machines",
        "Machines",
        MONEY,
        _TOPPED_UP,
        note="From the bill, with its racks, spares and added rows, or per GPU.",
    ),
    "network": TCO.rule(
        "network", "Network", MONEY, _TOPPED_UP, note="From the bill, or else the allowance. A price per GPU holds it."
    ),
    "storage": TCO.rule(
        "storage", "Storage", MONEY, _TOPPED_UP, note="From the bill. The allowance, unless the whole bill is priced."
    ),
    "licences": TCO.rule(
        "licences", "Licences", MONEY, _TOPPED_UP, note="The bill's, paid for at the start of each term."
    ),
    "support": TCO.rule("support", "Support", MONEY, "round({price:hardware under support} × {maintenance})"),
    "power": TCO.rule(
        "power", "Power", MONEY, "round({kw:kW} × {draw:mean draw} × {pue:PUE} × 730 × {per_kwh:price per kWh} × 12)"
    ),
    "space": TCO.rule("space", "Space", MONEY, "round(({racks} × {rack_rent} + {kw:kW} × {per_kw:price per kW}) × 12)"),
    "staff": TCO.rule("staff", "Staff", MONEY, "round({administrators} × {each:cost of one})"),
    "training_rent": TCO.rule(
        "training_rent", "Training, rented", MONEY, "round({runs} × {training:rent})", when="its chip has no price"
    ),
}
CAPITAL = TCO.rule("capital", "Capital cost", MONEY, "{each:machines + network + storage}")
RUNNING = TCO.rule("running", "Running cost", MONEY, "{each:licences + support + power + space + staff}")
OWNED = TCO.rule("owned", "Owning, in all", MONEY, "{capital} + {running}")
PER_EMPLOYEE = TCO.rule(
    "per_employee_month", "Per employee per month", MONEY, "{owned:owning} ÷ {employees} ÷ {months}"
)
_WITH_TRAINING = "round(12 × {monthly:%s per month} + {runs:training runs} × {training:rent of one})"
RENTED = TCO.rule("rented", "Renting, in all", MONEY, _WITH_TRAINING % "rent")
API = TCO.rule("api", "An API, in all", MONEY, _WITH_TRAINING % "API bill", note="An API cannot train.")
OVER_THE_YEARS = TCO.rule("sum", "Any of these, over all the years", MONEY, _BY_YEAR)
PRESENT_VALUES = {
    rule.key: TCO.rule(
        f"{rule.key.partition('.')[2]}_present_value",
        rule.label.replace("in all", "present value"),
        MONEY,
        "round({each:each year's cost ÷ (1 + discount rate) ^ years before it})",
        when="a discount rate is stated",
    )
    for rule in (OWNED, RENTED, API)
}
LIFE_LEFT = TCO.rule(
    "life_left",
    "Hardware not yet written off",
    MONEY,
    "round({each:price × the share of its life that is left, over each purchase})",
    note="At the end of the last year. It is not taken off the cost.",
)
BREAK_EVENS = {
    of.key: rules.OWNING.variant(
        payback,
        "{whole_months} + {gap:gap left after them} ÷ {saving:saving in the next month}",
        when="years are stated",
        note="The moment from which owning stays the cheaper, at present values.",
    )
    for of, payback in ((RENTED, rules.PAYBACK_RENT), (API, rules.PAYBACK_API))
}
