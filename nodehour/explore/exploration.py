"""What lies round a sized deal. Each search runs when a page first asks for it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from nodehour.catalog import Catalog, Chip
from nodehour.cost.report import rules as cost_rules
from nodehour.cost.report.total_cost_notes import TOTAL_COST_FINDINGS
from nodehour.cost.report.training import how_it_beats
from nodehour.cost.reservations import reservation, sooner_and_cheaper
from nodehour.explore.cliffs import serving_cliff, training_cliffs
from nodehour.explore.options import Option, Options
from nodehour.explore.programme_options import programme_options
from nodehour.explore.questions import Asked, ranked_questions
from nodehour.explore.reverse.answer import Answer
from nodehour.explore.reverse.budget import budget_trains
from nodehour.explore.reverse.capacity import users_served
from nodehour.explore.reverse.programme import programme_answers
from nodehour.explore.reverse.schedule import last_start, utilisation_needed
from nodehour.explore.sensitivity import Tornado, serving_tornado, training_tornado
from nodehour.explore.serving_options import serving_options
from nodehour.explore.training_options import option_for, training_options
from nodehour.explore.volume import rent_against_api
from nodehour.result.briefly import said_briefly
from nodehour.result.summary import Finding, Line, Rows, Summary, plain_key, said_once, worst_first
from nodehour.scenario import Scenario
from nodehour.scenario.dotted import with_changes
from nodehour.scenario.pricing import Rate
from nodehour.scenario.workload import MAX_GPUS
from nodehour.serving.deployment import Deployment
from nodehour.sizing.reports import Reports
from nodehour.sizing.sized import Sized, work_out
from nodehour.training.programme.sized import Programme
from nodehour.training.run import TrainingRun
from nodehour.training.sized import SizedTraining
from nodehour.workload import WorkloadId
from nodehour.workload.machines import NO_ENTRY
from nodehour.workload.sized import pools_used_by

TRAINING = WorkloadId("training")
_FURTHER_FIGURES = (
    cost_rules.PER_OUTPUT.key,
    cost_rules.IDLE.key,
    "training.reserved_gpu_hours",
    "training.wall_clock_hours",
    "serving_speed.user_tokens_per_s",
    "serving_speed.first_token_s",
)
_CARRIED_REMARKS = ("card_", "price_", "benchmark_needed", "slow", "target_near_limit", "outside_evidence")
_OF_A_PROGRAMME = ("programme.predicted_hours", cost_rules.RERUN.key, "training.reserved_gpu_hours")
_MENDED_BY_MORE_GPUS: tuple[str, ...] = ("training.misses_window", "training.over_budget")
_OF_THE_USERS = ("user_tokens_per_s", "redundancy", "confidence")  # which batch work on their replicas does not take
_MOST_SEARCHED = 6
_COST_KEYS = tuple(f"{each.prefix}." for each in (cost_rules.TRAINING, cost_rules.SERVING, cost_rules.ENCODING))


def explore(scenario: Scenario | Mapping[str, Any], catalog: Catalog | None = None) -> "Exploration":
    return Exploration(Reports(work_out(scenario, catalog)))


class Exploration:
    def __init__(self, reports: Reports) -> None:
        self.reports, self.sized, self.prices = reports, reports.sized, reports.sized.prices
        self.workloads = list(self.sized.workloads)
        self.deployments = {id: each for id, each in self.sized.workloads.items() if isinstance(each, Deployment)}
        training = self.sized.workloads.get(TRAINING)
        self._training = training if isinstance(training, SizedTraining) else None
        self._programme = training if isinstance(training, Programme) else None
        self._options: dict[tuple[WorkloadId, bool, bool], Options | None] = {}
        self._tornadoes: dict[WorkloadId, Tornado | None] = {}

    @property
    def run(self) -> TrainingRun | None:
        """The training run, once it has a size."""
        return self._training.run_to_order if self._training else None

    @cached_property
    def _sets_of_replicas(self) -> dict[WorkloadId, Deployment]:
        """The replicas that follow from a demand alone, each once, under the first of the uses that share them."""
        return {id: each.runs_on for id, each in self.deployments.items() if each.pools and not each.borrows}

    @cached_property
    def largest(self) -> list[WorkloadId]:
        """The few workloads with the most GPUs, in the deal's order. A search of every one would take too long."""

        def gpus(id: WorkloadId) -> float:
            use = self.deployments.get(id)
            return use.share * use.runs_on.gpus if use else math.inf

        kept = set(sorted(self.workloads, key=gpus, reverse=True)[:_MOST_SEARCHED])
        return [id for id in self.workloads if id in kept]

    def chip_of(self, workload: WorkloadId) -> Chip:
        return self.sized.catalog.chip(self.sized.stated[workload].workload.inputs.chip, "chip")

    def rate_of(self, workload: WorkloadId) -> Rate | None:
        return next((each.rate for each in self.sized.payments[workload]), None)

    @cached_property
    def summary(self) -> Summary:
        """The order's sheet as its page shows it: with every workload's costs, and all that stands in its way."""
        sized, sheet = self.sized, self.reports.order_sheet
        parts = [self.reports.sheet(part) if part == "host" else self.reports.exported(part) for part in sized.parts]

        def costs(of: str) -> dict[str, Line]:
            return {
                key: replace(line, label=part.named(line.label))
                for part in parts
                for key, line in getattr(part, of).items()
                if plain_key(key).startswith(_COST_KEYS)
            }

        alone = parts[0].lines if len(self.workloads) == 1 and sized.order.lots else {}
        further = {
            key: alone[key] for key in (_OF_A_PROGRAMME if self._programme else _FURTHER_FIGURES) if key in alone
        }
        further = dict(list(further.items())[: 4 - len(sheet.headline)])
        mended = _MENDED_BY_MORE_GPUS if self.better and self.better[1].will_do else ()  # the page offers it once
        if sized.budget and not all(each.is_reservation for each in sized.budget.held):
            mended = mended[:1]  # a cheaper reservation is not sure to bring the rest within the budget
        findings = [
            Finding(each.code, each.state, each.text, "") if each.code in mended else each
            for each in said_briefly(said_once(each for part in parts for each in part.named_findings))
            if each.state != "feasible" or each.code.partition(".")[2].startswith(_CARRIED_REMARKS)
        ]
        findings += (each for each in sheet.findings if each.code.startswith(TOTAL_COST_FINDINGS))
        shown = replace(
            sheet,
            headline=(*sheet.headline, *further),
            comparisons=(*[parts[0].answer] * bool(self._programme), *self._rates, *sheet.comparisons),
            assumptions={**costs("assumptions"), **sheet.assumptions},
            results={**costs("results"), **further, **sheet.results},
            findings=(*worst_first(findings), *self._cliffs),
        )
        return Summary(sized.scenario.as_stated(), sized.catalog.as_of, {"deal": shown})

    @property
    def _rates(self) -> list[str]:
        """A sentence for each price in use, with its kind and date."""
        rates = dict.fromkeys(rate for key in self.workloads if (rate := self.rate_of(key)))
        chip = self.sized.catalog.chip
        return [f"{chip(rate.chip, 'chip').name} is at {self.prices.described(rate)}." for rate in rates]

    @property
    def _cliffs(self) -> list[Finding]:
        found = [(TRAINING, text) for text in training_cliffs(self.run, self.prices)] if self.run else []
        for id, deployment in sorted(self._sets_of_replicas.items(), key=lambda each: -each[1].gpus)[:_MOST_SEARCHED]:
            cliff = partial(serving_cliff, deployment, self.sized.catalog)
            if text := self.sized.cache.result(("cliff", id), cliff, same=[deployment]):
                found.append((id, text))

        def named(id: WorkloadId, text: str) -> str:
            use = self.deployments.get(id)
            return f"{use.pools[0].title}: {text}" if use and use.share < 1 else self.reports.sheet(id).named(text)

        return [Finding(f"{id.kind}.cliff", "feasible", "Near a cliff:", named(id, text)) for id, text in found]

    @cached_property
    def better(self) -> tuple[str, Option] | None:
        """The sentence for a reservation that is both sooner and cheaper than the one in use, and that option."""
        run, prices = self.run, self.prices
        if not (run and run.term and (better := sooner_and_cheaper(run, prices))):
            return None
        option = self._held_to_limits(TRAINING, option_for(better, run, prices))
        return how_it_beats(better, reservation(run, run.term, prices), prices.currency), option

    def options(self, workload: WorkloadId, *, every_chip: bool = False, predicted: bool = False) -> Options | None:
        """Returns the options, or None for a run with no size and for the rule of thumb, which predicts no speed."""
        asked = (workload, every_chip, predicted)
        if asked not in self._options:
            options = self._search(*asked)
            self._options[asked] = options and replace(
                options, found=[self._held_to_limits(workload, each) for each in options.found]
            )
        return self._options[asked]

    def changes_for_all(self, workload: WorkloadId, option: Option) -> dict[str, Any]:
        """Returns an option's changes, by their paths in the scenario, for every use that runs on those replicas."""
        first = pools_used_by(self.deployments[workload])[0].workload
        changes: dict[str, Any] = {}
        for id, use in self.deployments.items():
            if any(pool.workload == first for pool in pools_used_by(use)):
                stated = self.sized.stated[id].workload
                passed_over = {*_OF_THE_USERS * use.is_batch_work, *["measured.weights"] * (not use.service.measured)}
                changes |= {
                    stated.field(f"serving.{path}"): value
                    for path, value in option.changes.items()
                    if path not in passed_over
                }
        return changes

    def _held_to_limits(self, workload: WorkloadId, option: Option) -> Option:
        """Returns the option, marked if the whole deal would then be over its budget or its limit in kW."""
        check = self.sized.budget and self._sized_with(workload, option).budget
        if not check:
            return option
        faults = ["Over the budget."] * bool(check.over(workload)) + ["Over the power limit."] * bool(check.over_power)
        return replace(option, caveat=" ".join([*faults, option.caveat]).strip(), will_do=False) if faults else option

    def _sized_with(self, workload: WorkloadId, option: Option) -> Sized:
        sized = self.sized
        if workload in self.deployments:
            changes = self.changes_for_all(workload, option)
            machines = sized.stated[pools_used_by(self.deployments[workload])[0].workload].path
        else:
            machines, field = sized.stated[workload].path, sized.stated[workload].workload.field
            changes = {field(f"training.{path}"): value for path, value in option.changes.items()}
        if machines != NO_ENTRY:
            changes |= dict.fromkeys(f"{machines}.{name}" for name in option.outdated_machine_inputs)
        changed = with_changes(sized.scenario.as_stated(), changes)
        return work_out(changed, sized.base_catalog, sized.cache.for_trial("option"))

    def _search(self, workload: WorkloadId, every_chip: bool, predicted: bool) -> Options | None:
        catalog = self._training.catalog if self._training and workload == TRAINING else self.sized.catalog
        in_use = catalog.chips[self.chip_of(workload).id]
        leading = {chip.id for chip in catalog.leading_chips(in_use)}
        chips = [
            chip
            for chip in catalog.compared_chips(in_use)
            if every_chip or chip.id in leading or self.prices.rates_of(chip)
        ]
        if deployment := self.deployments.get(workload):
            replicas = deployment.runs_on
            plan = None if deployment.borrows else replicas.plan
            return serving_options(replicas, plan, self.prices, chips) if plan else None
        if workload != TRAINING:
            return None
        if self._programme:
            return programme_options(self._programme, catalog, self.prices, chips)
        return training_options(self.run, self.prices, chips, predicted=predicted) if self.run else None

    def tornado(self, workload: WorkloadId) -> Tornado | None:
        if workload not in self._tornadoes:
            if deployment := self.deployments.get(workload):
                self._tornadoes[workload] = serving_tornado(deployment, self.prices)
            elif workload == TRAINING and self.run and self._training:
                self._tornadoes[workload] = training_tornado(self.run, self._training.catalog, self.prices)
        return self._tornadoes.get(workload)

    @cached_property
    def questions(self) -> list[Asked]:
        swung = [
            (
                self.reports.sheet(part).without_repeats(),
                self.tornado(part) if part != "host" and part in self.largest else None,
            )
            for part in self.sized.parts
        ]
        return ranked_questions([*swung, (self.summary.sheets["deal"], None)], self.prices.currency)

    def reverse(self, workload: WorkloadId, gpus: int | None = None) -> list[Answer]:
        """Returns the reverse questions' answers for `gpus`, or else for the GPUs in the answer."""
        if use := self.deployments.get(workload):
            deployment = use.runs_on
            if not deployment.pools:
                return []
            owned = deployment.service.inputs.gpus
            return [users_served(deployment, min(MAX_GPUS, gpus or owned or deployment.gpus), self.sized.catalog)]
        if workload != TRAINING:
            return []
        if schedule := self._programme and self._programme.schedule:
            return list(programme_answers(schedule.on(gpus or schedule.gpus), self.prices))
        if self.run is None:
            return []
        run = self.run.on(gpus or self.run.gpus)
        return [last_start(run, self.prices), utilisation_needed(run, self.prices)]

    @property
    def budget_rents(self) -> list[Answer]:
        """The training that the budget rents, once a single run has a size."""
        return [budget_trains(self.run, self.prices)] if self.run else []

    @cached_property
    def by_volume(self) -> Rows:
        order = self.sized.order
        if not (order.api_to_beat and order.rent) or any(each.borrows for each in self.deployments.values()):
            return []
        beside = (each for each in order.monthly if each.is_for_spares or each.pool.workload not in self.deployments)
        fixed = sum(each.amount or 0 for each in beside)
        return rent_against_api(list(self._sets_of_replicas.values()), fixed, order.api_to_beat.value, self.prices)
