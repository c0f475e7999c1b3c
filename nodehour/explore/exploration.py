"""What lies round a sized deal. Each search runs when a page first asks for it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from nodehour.catalog import Catalog
from nodehour.cost.report import rules as cost_rules
from nodehour.cost.reservations import sooner_and_cheaper
from nodehour.explore.cliffs import serving_cliff, training_cliffs
from nodehour.explore.options import Option, Options
from nodehour.explore.questions import Asked, ranked_questions
from nodehour.explore.reverse.answer import Answer
from nodehour.explore.reverse.budget import budget_trains
from nodehour.explore.reverse.capacity import users_served
from nodehour.explore.reverse.schedule import last_start, utilisation_needed
from nodehour.explore.sensitivity import Tornado, serving_tornado, training_tornado
from nodehour.explore.serving_options import serving_options
from nodehour.explore.training_options import option_for, training_options
from nodehour.explore.volume import rent_against_api
from nodehour.result.summary import Finding, Line, Rows, Summary, part_of, plain_key, worst_first
from nodehour.scenario import Scenario
from nodehour.scenario.workload import MAX_GPUS
from nodehour.sizing import Sized, work_out
from nodehour.training.run import TrainingRun

TRAINING = "training"
_FURTHER_FIGURES = (
    cost_rules.PER_OUTPUT.key,
    cost_rules.IDLE.key,
    "training.reserved_gpu_hours",
    "training.wall_clock_hours",
    "serving_speed.user_tokens_per_s",
    "serving_speed.first_token_s",
)
_CARRIED_REMARKS = ("price_", "benchmark_needed", "slow", "target_near_limit", "outside_evidence")
_MENDED_BY_MORE_GPUS = ("training.misses_window", "training.over_budget")
_COST_KEYS = (f"{cost_rules.TRAINING.prefix}.", f"{cost_rules.SERVING.prefix}.")


def explore(scenario: Scenario | Mapping[str, Any], catalog: Catalog | None = None) -> "Exploration":
    return Exploration(work_out(scenario, catalog))


class Exploration:
    """A workload is named by its key in `Summary.sheets`."""

    def __init__(self, sized: Sized) -> None:
        self.sized, self.prices = sized, sized.prices
        self.workloads = [key for key in sized.sheets if key != "host"]
        self._options: dict[tuple[str, bool, bool], Options | None] = {}
        self._tornadoes: dict[str, Tornado | None] = {}

    @cached_property
    def run(self) -> TrainingRun | None:
        """None while the training has no size."""
        cluster = self.sized.cluster
        return cluster.run if cluster and self.sized.sheets[TRAINING].gpus else None

    @cached_property
    def summary(self) -> Summary:
        """The deal's sheet as its page shows it: with every workload's costs, and all that stands in its way."""
        sized, sheet = self.sized, self.sized.deal_sheet()
        parts = sized.sheets.values()

        def costs(of: str) -> dict[str, Line]:
            return {
                key: replace(line, label=part.named(line.label))
                for part in parts
                for key, line in getattr(part, of).items()
                if plain_key(key).startswith(_COST_KEYS)
            }

        alone = sized.sheets[self.workloads[0]].lines if len(self.workloads) == 1 and sheet.gpus else {}
        further = {key: alone[key] for key in _FURTHER_FIGURES if key in alone}
        further = dict(list(further.items())[: 4 - len(sheet.headline)])
        mended = _MENDED_BY_MORE_GPUS if self.better and self.better[1].will_do else ()  # the page offers it once
        findings = [
            Finding(each.code, each.state, part.named(each.text), "")
            if each.code in mended
            else replace(each, text=part.named(each.text))
            for part in parts
            for each in part.findings
            if each.state != "feasible" or each.code.partition(".")[2].startswith(_CARRIED_REMARKS)
        ]
        shown = replace(
            sheet,
            headline=(*sheet.headline, *further),
            comparisons=(*self._rates, *sheet.comparisons),
            assumptions={**costs("assumptions"), **sheet.assumptions},
            results={**costs("results"), **further, **sheet.results},
            findings=(*worst_first(findings), *self._cliffs),
        )
        return Summary(sized.scenario.as_stated(), sized.catalog.as_of, {"deal": shown})

    @property
    def _rates(self) -> list[str]:
        """Each price in use, with its kind and date."""
        rates = dict.fromkeys(rate for key in self.workloads if (rate := self.sized.rate_of(key)))
        chip = self.sized.catalog.chip
        return [f"{chip(rate.chip, 'chip').name} is at {self.prices.described(rate)}." for rate in rates]

    @property
    def _cliffs(self) -> list[Finding]:
        sheets = self.sized.sheets
        found = [(TRAINING, text) for text in training_cliffs(self.run, self.prices)] if self.run else []
        for place, (key, deployment) in enumerate(self.sized.deployments.items()):
            cliff = partial(serving_cliff, deployment, self.sized.catalog)
            if text := self.sized.earlier.result(f"cliff {place}", cliff, same=[deployment]):
                found.append((key, text))
        return [
            Finding(f"{part_of(key)}.cliff", "feasible", "Near a cliff:", sheets[key].named(text))
            for key, text in found
        ]

    @cached_property
    def better(self) -> tuple[str, Option] | None:
        """A reservation that is both sooner and cheaper than the one in use, and the sentence that says so."""
        if not (self.run and (held := sooner_and_cheaper(self.run, self.prices))):
            return None
        said = next(each for each in self.sized.sheets[TRAINING].findings if each.code.endswith("sooner_and_cheaper"))
        return said.text, option_for(held, self.run, self.prices)

    def options(self, workload: str, *, every_chip: bool = False, predicted: bool = False) -> Options | None:
        """None for a run with no size, and for serving by the rule of thumb, which predicts no speed."""
        asked = (workload, every_chip, predicted)
        if asked not in self._options:
            self._options[asked] = self._search(*asked)
        return self._options[asked]

    def _search(self, workload: str, every_chip: bool, predicted: bool) -> Options | None:
        sized, in_use = self.sized, self.sized.chip_of(workload)
        leading = {chip.id for chip in sized.catalog.leading_chips(in_use)}
        chips = [
            chip
            for chip in sized.catalog.compared_chips(in_use)
            if every_chip or chip.id in leading or self.prices.rates_of(chip)
        ]
        if deployment := sized.deployments.get(workload):
            return serving_options(deployment, deployment.plan, self.prices, chips) if deployment.plan else None
        if self.run:
            return training_options(self.run, self.prices, chips, predicted=predicted)
        return None

    def tornado(self, workload: str) -> Tornado | None:
        if workload not in self._tornadoes:
            if deployment := self.sized.deployments.get(workload):
                self._tornadoes[workload] = serving_tornado(deployment, self.prices)
            elif self.run:
                self._tornadoes[workload] = training_tornado(self.run, self.prices)
        return self._tornadoes.get(workload)

    @cached_property
    def questions(self) -> list[Asked]:
        sheets = self.sized.sheets
        swung = [(sheet, self.tornado(key) if key in self.workloads else None) for key, sheet in sheets.items()]
        return ranked_questions([*swung, (self.summary.sheets["deal"], None)], self.prices.currency)

    def reverse(self, workload: str, gpus: int | None = None) -> list[Answer]:
        """For `gpus`, or else for the GPUs in the answer."""
        if deployment := self.sized.deployments.get(workload):
            owned = deployment.service.inputs.gpus
            return [
                users_served(deployment, min(MAX_GPUS, gpus or owned or deployment.placement.gpus), self.sized.catalog)
            ]
        if self.run is None:
            return []
        run = self.run.on(gpus or self.run.gpus)
        return [
            budget_trains(run, self.prices),
            last_start(run, self.prices),
            utilisation_needed(run, self.prices),
        ]

    @cached_property
    def by_volume(self) -> Rows:
        lines = self.summary.lines
        if cost_rules.RENT_OVER_API.key not in lines:
            return []
        api = float(lines[cost_rules.API.key].value)
        return rent_against_api(list(self.sized.deployments.values()), api, self.prices)
