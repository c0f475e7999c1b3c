"""The definitions of the cost and order lines."""

from nodehour.result.rules import Chapter
from nodehour.text.units import SHARE

MONEY = "currency"  # stands for the deal's own
RENT_COVERS = "Rent is for the GPUs alone, without storage, egress or licences."
LEFT_OUT = "Staff, finance and tax are left out. An API's model and yours may differ in quality."
TRAINING = Chapter(
    "training_cost",
    "Training cost",
    "A reservation is paid for whole, whatever share of it the run uses. A rate belongs to one chip. The deal's own "
    "rates come before the rate card's, reserved ones before on-demand and spot, and then the longest term that is "
    "earned.",
)
ENCODING = Chapter("encoding_cost", "Encoding cost", "Its GPUs are paid for round the clock, as serving's are.")
SERVING = Chapter(
    "serving_cost",
    "Serving cost",
    "The GPUs are sized for the busiest hour and paid for round the clock. A month is 730 hours.",
)
ORDER = Chapter("deal", "The order", "Every workload's GPUs and costs, added up. Training and serving get their own.")
OWNING = Chapter(
    "deal_owning",
    "Renting, buying or an API",
    "For the whole deal, with no interest, resale value or growth in traffic. Support, power and space "
    "are those of the total cost, which adds storage, licences and staff.",
)

RESERVED = TRAINING.rule("reserved", "Training cost", MONEY, "{gpus:GPUs} × {hours:term hours} × {rate}")
USED = TRAINING.rule("used", "Cost of the hours used", MONEY, "{gpu_hours:GPU-hours} × {rate}")
IDLE = TRAINING.rule("idle", "Cost of the idle hours", MONEY, "max(0, {reserved:training cost} − {used})")
TRAINED = TRAINING.rule(
    "per_million_tokens", "Cost per million tokens trained", MONEY, "{reserved:training cost} ÷ {tokens} × 1e6"
)
RERUN = TRAINING.rule(
    "rerun",
    "Price of a rerun",
    MONEY,
    "{gpus:GPUs reserved} × {hours:hours of the longest stage} × {rate}",
    when="stages",
    note="If the reservation must be extended for it, at the same rate.",
)
BUDGET_SHARE = TRAINING.rule("budget_share", "Share of the budget", SHARE, "{reserved:training cost} ÷ {budget}")

MONTHLY = SERVING.rule("per_month", "Rent per month", MONEY, "{gpus:GPUs} × 730 × {rate}")
ENCODING_RENT = ENCODING.rule("per_month", "Encoding's rent per month", MONEY, MONTHLY.template)
OVER_TERM = SERVING.rule("reserved", "Rent for the term", MONEY, "{gpus:GPUs} × {hours:term hours} × {rate}")
DUTY = SERVING.rule(
    "duty_cycle",
    "Duty cycle",
    SHARE,
    "1 ÷ {peak_factor}",
    when="tokens per month are stated",
    note="Otherwise an input.",
)
BATCH_DUTY = SERVING.variant(DUTY, "{hours:hours of the window} ÷ 24", when="batch work")
STAFF_DUTY = SERVING.variant(
    DUTY,
    "{hours:working hours per month} ÷ 730 ÷ {peak_factor}",
    when="sized by staff, and not stated",
    note="22 working days of 8 hours, with nothing outside them.",
)
MONTHLY_USED = SERVING.rule(
    "used_per_month",
    "Rent for the load, per month",
    MONEY,
    "{rent} × {duty_cycle}",
    note="Spare replicas and room above the busiest hour count as used.",
)
MONTHLY_IDLE = SERVING.rule("idle_per_month", "Rent while idle, per month", MONEY, "{rent} × (1 − {duty_cycle})")
OUTPUT = SERVING.rule(
    "output_tokens_per_month",
    "Output tokens per month",
    "tokens",
    "{rate:tokens/s in the busiest hour} × {duty_cycle} × 730 × 3,600",
    when="not stated",
    note="The rate is the target throughput. With none, the users draw tokens at their speed targets, or at Instant's, "
    "or as fast as the plan is predicted to give them if that is slower.",
)
INPUT = SERVING.rule(
    "input_tokens_per_month",
    "Input tokens per month",
    "tokens",
    "{tokens:output tokens per month} × {prompt} ÷ {output}",
    when="not stated",
)
_SOLD = "selling prices are stated"
REVENUE = SERVING.rule(
    "revenue_per_month",
    "Revenue per month",
    MONEY,
    "({fresh_tokens:input tokens not cached} × {input_price} + {cached_tokens} × {cached_price} + {output_tokens} × "
    "{output_price}) ÷ 1e6",
    when=_SOLD,
)
MARGIN = SERVING.rule(
    "margin", "Margin after rent", SHARE, "1 − {rent} ÷ {revenue}", when=f"{_SOLD}, and cover the rent"
)
LOSS = SERVING.rule(
    "loss", "Loss, as a share of revenue", SHARE, "{rent} ÷ {revenue} − 1", when=f"{_SOLD}, and fall short of the rent"
)
BREAK_EVEN_SHARE = SERVING.rule(
    "break_even_share",
    "Share of the traffic that pays the rent",
    SHARE,
    "{rent} ÷ {revenue}",
    when=_SOLD,
    note="The GPUs stay as planned, and so does the mix of tokens. The range is that of the GPU count.",
)
BREAK_EVEN_TOKENS = SERVING.rule(
    "break_even_tokens_per_day",
    "Tokens per day that pay the rent",
    "tokens",
    "{share:share of the traffic} × {tokens:tokens in and out per month} × 24 ÷ 730",
    when=_SOLD,
)
PER_OUTPUT = SERVING.rule(
    "per_million_output_tokens", "Cost per million tokens out", MONEY, "{rent} ÷ {tokens:output tokens per month} × 1e6"
)
PER_TOKEN = SERVING.rule(
    "per_million_tokens",
    "Cost per million tokens, in and out",
    MONEY,
    "{rent} ÷ ({tokens_in} + {tokens_out}) × 1e6",
)

GPUS = ORDER.rule("gpus", "GPUs in all", "GPUs", "{each:the sum of each workload's GPUs}")
NODES = ORDER.rule(
    "nodes",
    "Nodes in all",
    "nodes",
    "{each:the sum of each workload's nodes, or of each shared group's}",
    note="The Host page's machines, whether or not the deal includes that page.",
)
RENT = ORDER.rule("serving_per_month", "Serving rent per month", MONEY, "{each:the sum of each workload's rent}")
TRAINING_TOTAL = ORDER.rule("training_cost", "Training cost", MONEY, "{cost:the run's reservation}")
FIRST_YEAR = ORDER.rule("first_year", "Training and a year of serving", MONEY, "{training} + 12 × {rent}")
SPEND = ORDER.rule(
    "spend",
    "Held against the budget",
    MONEY,
    "{each:the purchase, the training reservation and serving rent, as far as they apply}",
    note="Serving rent is for its term, or else for a year. Where buying and renting both have a price, this is the "
    "dearer, unless the budget is for one of them. The running cost of bought machines is not in it.",
)
BUDGET_LEFT = ORDER.rule(
    "budget_left", "Left of the budget", MONEY, "max(0, {budget} − {spend:what is held against it})"
)

API = OWNING.rule(
    "api_per_month",
    "API per month",
    MONEY,
    "({tokens_in} × {price_in} + {tokens_out} × {price_out}) ÷ 1e6",
    when="the bill is not stated",
)
API_WITH_CACHE = OWNING.variant(
    API,
    "({fresh:tokens in not cached} × {price_in} + {cached:tokens cached} × {price_cached} + {tokens_out} × "
    "{price_out}) ÷ 1e6",
    when="cached tokens have a price of their own",
)
RENT_OVER_API = OWNING.rule(
    "rent_over_api",
    "Rent as a share of the API bill",
    SHARE,
    "{rent} ÷ {api:API bill}",
    note="Under 100%, it is also the share of today's traffic at which the two cost the same on these GPUs.",
)
RATE_AT_PAR = OWNING.rule(
    "rate_at_par", "Rate at which rent equals the API", MONEY, "{api:API bill} ÷ {gpus:serving GPUs} ÷ 730"
)
PURCHASE = OWNING.rule(
    "purchase",
    "Purchase",
    MONEY,
    "{each:GPUs bought × the price per GPU, over each chip}",
    note="GPUs that come on a board are bought in whole nodes.",
)
PURCHASE_OF_BILL = OWNING.variant(PURCHASE, "{total:the bill of materials}", when="every row of the bill has a price")
POWER = OWNING.rule(
    "power_kw",
    "Power of the machines",
    "kW",
    "{kw:the site's power}",
    note="The most that they draw, with their switches, as the Host page counts it.",
)
RACKS = OWNING.rule("racks", "Racks rented", "racks", "{racks:the site's racks}")
RUNNING = OWNING.rule(
    "running_per_month",
    "Running cost per month",
    MONEY,
    "{purchase} × {maintenance} ÷ 12 + {kw:power} × {draw:mean draw} × {pue:PUE} × 730 × {per_kwh:price per kWh} + "
    "{racks} × {rack_rent} + {kw:power} × {per_kw:price per kW}",
)
OWNED = OWNING.rule(
    "owned_per_month", "Buying, per month", MONEY, "{purchase} ÷ ({years:life in years} × 12) + {running:running cost}"
)
_PAYBACK = "{purchase} ÷ ({other:%s} − {running:running cost})"
_IF_LOWER = "running them costs less than that"
PAYBACK_RENT = OWNING.rule("payback_on_rent", "Buying beats rent after", "months", _PAYBACK % "rent", when=_IF_LOWER)
PAYBACK_API = OWNING.rule(
    "payback_on_api", "Buying beats the API after", "months", _PAYBACK % "API bill", when=_IF_LOWER
)
PAYBACKS_WITH_TRAINING = tuple(
    OWNING.variant(
        rule,
        f"({{purchase}} − {{training:training cost}}) ÷ ({{other:{other}}} − {{running:running cost}})",
        when="the purchase includes the training machines",
    )
    for rule, other in ((PAYBACK_RENT, "rent"), (PAYBACK_API, "API bill"))
)
