"""What a buyer may want, the few questions that each goal raises, and the deal that the answers make."""

from collections.abc import Callable, Mapping, Sequence, Set
from types import MappingProxyType
from typing import Any, NamedTuple

from nodehour.catalog import Catalog
from nodehour.errors import InputError
from nodehour.explore.spending import words
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.chips_sold import usual_chip
from nodehour.scenario.dotted import with_changes
from nodehour.ui.start import budgets


class Question(NamedTuple):
    label: str
    names: tuple[str, ...]  # any one of these inputs answers it
    example: str = ""
    is_optional: bool = False


class Goal(NamedTuple):
    title: str
    answer: str
    section: str
    page: str
    questions: tuple[Question, ...]
    further: tuple[str, ...]  # inputs that are not asked for, but are taken from a request
    spend: Callable[[Mapping[str, Any], Catalog], tuple[Scenario, str]] | None = None  # turns a budget into GPUs
    tabs: Mapping[str, str] = MappingProxyType({})  # those to open on its page

    def takes(self, name: str) -> bool:
        return name in self.further or any(name in question.names for question in self.questions)

    def path(self, name: str) -> str:
        return _PATHS.get(f"{self.section}.{name}") or _PATHS.get(name) or f"{self.section}.{name}"


_PATHS = {
    "budget": "pricing.budget",
    "limit_kw": "pricing.limit_kw",
    "rate": "pricing.rates.0.per_gpu_hour",
    "serving.deadline": "serving.start",
}
_MODEL = Question("Which model?", ("model", "parameters"))
_USE = Question("What is it used for?", ("preset",))
_TIME = Question("How long may it take?", ("weeks", "months", "deadline"), "6")
START = Question("When can it start?", ("earliest_start",))
_OF_TRAINING = ("chip", "method", "epochs", "budget", "rate", "earliest_start")
_OF_SERVING = ("weights", "response", "prompt_tokens", "output_tokens", "first_token_s", "user_tokens_per_s")
_DEMAND = ("staff", "users", "requests_per_s")
_METHOD = Question("How is it trained?", ("method",))
_ANY_MODEL = _MODEL._replace(is_optional=True)
_ANY_CHIP = Question("On which chip?", ("chip",), is_optional=True)
_BUDGET = Question("What is the budget?", ("budget",), "USD 750,000")
_RATE = Question("At what price per GPU-hour?", ("rate",), "2.50")
_POWER = Question("Within how many kW?", ("limit_kw",), "40; none if empty", is_optional=True)
_BUY = Goal(
    "Spend a budget",
    "What the money buys or rents, and what that can do",
    "serving",
    "deal",
    (_BUDGET, _POWER, _ANY_MODEL, _USE),
    (*_OF_SERVING, *_DEMAND),
    budgets.bought,
    {"deal topic": words.TAB},
)
GOALS = {
    "train": Goal(
        "Train or tune a model",
        "The GPUs, the dates and the term to reserve",
        "training",
        "training",
        (
            _MODEL,
            _METHOD,
            Question("On how much data?", ("tokens", "text_gb"), "300B"),
            _TIME,
        ),
        (*_OF_TRAINING, "gpus"),
    ),
    "serve": Goal(
        "Serve a model",
        "The GPUs that keep its users' replies fast",
        "serving",
        "serving",
        (
            _MODEL,
            _USE,
            Question("For how many?", _DEMAND, "2,000"),
            _ANY_CHIP,
        ),
        (*_OF_SERVING, "gpus", "deadline", "rate"),
    ),
    "uses": Goal("Serve many use cases", "A typed or uploaded table, sized and checked", "serving", "serving", (), ()),
    "owned": Goal(
        "Use GPUs that they own",
        "How many users those GPUs can serve",
        "serving",
        "serving",
        (Question("Which chip?", ("chip",)), Question("How many GPUs?", ("gpus",), "8"), _MODEL, _USE),
        (*_OF_SERVING, *_DEMAND, "deadline"),
    ),
    "budget": _BUY,
}
BUDGET_GOALS = {
    "Buy, to serve": _BUY,
    "Buy, to train": _BUY._replace(
        section="training",
        questions=(_BUDGET, _POWER, _ANY_MODEL, _METHOD),
        further=("tokens", "text_gb", "epochs"),
    ),
    "Rent for a year, to serve": _BUY._replace(
        page="serving",
        questions=(_BUDGET, _RATE, _MODEL, _USE, _ANY_CHIP),
        spend=budgets.rented_for_serving,
        tabs={},
    ),
    "Rent, to train": _BUY._replace(
        section="training",
        questions=(_BUDGET, _RATE, _MODEL, _TIME, _ANY_CHIP),
        further=_OF_TRAINING,
        spend=budgets.rented_for_training,
        tabs={},
    ),
}


def likeliest_use(names: Set[str]) -> str:
    """The use of a budget that a request points to, from the names of the inputs that it gives."""
    return "Rent, to train" if names & {"rate", "method", "epochs", *_TIME.names} else "Buy, to serve"


def open_questions(goal: Goal, answers: Mapping[str, Any]) -> list[Question]:
    """The questions that these answers leave. Fixed GPUs decide a run's time, and a deadline needs a start."""
    asked = [each for each in goal.questions if not (each is _TIME and "gpus" in answers)]
    asked += [START] * ("deadline" in answers and goal.section == "training")
    return [each for each in asked if answers.keys().isdisjoint(each.names)]


def deal_for(goal: Goal, answers: Mapping[str, Any], catalog: Catalog, kept: Mapping[str, Any]) -> tuple[Scenario, str]:
    """The deal, and a remark on what was worked out for it. `kept` is what it inherits from the deal before.

    A budget or a rate is a pair of its currency, which may be None, and its amount.
    """
    if missing := [each.label for each in open_questions(goal, answers) if not each.is_optional]:
        raise InputError("Still to answer", " ".join(missing))
    inputs = {name: value for name, value in answers.items() if name not in ("budget", "rate")}
    stated = with_changes(kept, {goal.path(name): value for name, value in inputs.items()})
    stated.setdefault(goal.section, {})
    chip = answers.get("chip") or usual_chip(kept)
    if chip != usual_chip({}):
        stated[goal.section]["chip"] = chip
    if pricing := _pricing(answers.get("budget"), answers.get("rate"), chip):
        stated["pricing"] = stated.get("pricing", {}) | pricing
    return goal.spend(stated, catalog) if goal.spend else (read_scenario(stated), "")


def _pricing(budget: Sequence[Any] | None, rate: Sequence[Any] | None, chip: str) -> dict[str, Any]:
    currencies = sorted({price[0] for price in (budget, rate) if price and price[0]})
    if len(currencies) > 1:
        raise InputError("pricing.currency", f"got {' and '.join(currencies)}; accepted: one for the budget and price")
    pricing: dict[str, Any] = {"currency": currencies[0]} if currencies else {}
    pricing |= {"budget": budget[1]} if budget else {}
    return pricing | ({"rates": [{"chip": chip, "per_gpu_hour": rate[1]}]} if rate else {})
