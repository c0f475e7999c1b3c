"""From a scenario to its summary.

Training, the host and the deal's totals are imported when a scenario has them. With numpy, they would add a quarter to
the time that `nodehour size` takes for serving.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from nodehour.catalog import Catalog, Chip, builtin_catalog
from nodehour.cost.prices import Prices, prices_for
from nodehour.cost.report.serving import with_serving_cost
from nodehour.errors import InputError, quoted
from nodehour.remembered import Remembered
from nodehour.result.fixes import Fixes
from nodehour.result.rules import Chapter
from nodehour.result.summary import Sheet, Summary, plain_key
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.pricing import Rate
from nodehour.scenario.serving import Serving
from nodehour.scenario.servings import errors_at, key_of, moved, path_of, prefix_of, title_of
from nodehour.scenario.training import Training
from nodehour.serving.deployment import Deployment, deploy
from nodehour.serving.report.sheet import SERVING_CHAPTERS, serving_sheet

if TYPE_CHECKING:
    from nodehour.host.site import Site
    from nodehour.training.cluster import Cluster

_OWN_ROWS = {"custom_chips", "custom_terms", "custom_servers", "custom_parts", "custom_prices"}


class Sized(NamedTuple):
    """A scenario's sheets with the arithmetic behind them, from which a search can go on."""

    scenario: Scenario
    prices: Prices
    cluster: "Cluster | None"
    deployments: Mapping[str, Deployment]
    site: "Site | None"  # None where no host is stated
    sheets: Mapping[str, Sheet]
    earlier: Remembered

    @property
    def catalog(self) -> Catalog:
        return self.prices.catalog

    def chip_of(self, workload: str) -> Chip:
        return self.cluster.chip if self.cluster and workload == "training" else self.deployments[workload].chip

    def rate_of(self, workload: str) -> Rate | None:
        return next(iter(rates_used([self.sheets[workload]])), None)

    def deal_sheet(self) -> Sheet:
        from nodehour.cost.report.sheet import deal_sheet
        from nodehour.host.site import site_of_usual_nodes

        site = self.site or site_of_usual_nodes(
            self.deployments, self.cluster, self.catalog, share=self.scenario.share_machines, earlier=self.earlier
        )
        return deal_sheet(site, self.cluster.run if self.cluster else None, self.deployments, self.sheets, self.prices)

    def summary(self) -> Summary:
        """The deal gets a sheet of its own once there is something to add up or to compare."""
        scenario, workloads = self.scenario, bool(self.cluster) + len(self.deployments)
        has_prices = scenario.pricing or rates_used(self.sheets.values())
        whole = {"deal": self.deal_sheet()} if workloads > 1 or (workloads and has_prices) else {}
        return Summary(scenario.as_stated(), self.catalog.as_of, {**self.sheets, **whole})


def rates_used(sheets: Iterable[Sheet]) -> list[Rate]:
    rows = (row for sheet in sheets if "rate" in sheet.tables for row in sheet.tables["rate"]())
    return list(dict.fromkeys(Rate(**row) for row in rows))


def size(scenario: Scenario | Mapping[str, Any], *, catalog: Catalog | None = None) -> Summary:
    """Size every part that the scenario states.

    Bad input raises InputError. A configuration that does not fit is a result, with the state `insufficient`.
    """
    return work_out(scenario, catalog).summary()


def work_out(
    scenario: Scenario | Mapping[str, Any], catalog: Catalog | None, earlier: Remembered | None = None
) -> Sized:
    """The sized scenario, whose findings size their fixes when they are asked for them."""
    scenario, earlier = read_scenario(scenario), earlier or Remembered()
    sized, fixes = _without_fixes(scenario, catalog, earlier), fixes_for(scenario, catalog, earlier)
    return sized._replace(sheets={key: fixes.offered_on(sheet, key) for key, sheet in sized.sheets.items()})


def fixes_for(scenario: Scenario | Mapping[str, Any], catalog: Catalog | None, earlier: Remembered) -> Fixes:
    return Fixes(scenario, lambda changed, fields: _without_fixes(changed, catalog, earlier.branch(fields)).sheets)


def _without_fixes(scenario: Scenario, catalog: Catalog | None, earlier: Remembered) -> Sized:
    if not isinstance(catalog, Catalog | None):
        raise InputError(
            "catalog",
            f"got {quoted(catalog)}; accepted: what read_catalog(folder) returns, or None for the built-in one",
        )
    given, own_rows = catalog or builtin_catalog(), scenario.model_dump_json(include=_OWN_ROWS, exclude_unset=True)
    catalog = earlier.result("catalog", partial(given.including, scenario), equal=own_rows, same=[given])
    if scenario.host and not (scenario.training or scenario.serving):
        raise InputError("host", "got a host with nothing to run; accepted beside training, serving or both")
    prices, sheets = prices_for(scenario.pricing, scenario.currency, catalog), {}
    cluster, site = None, None
    if scenario.training:
        train, stated = partial(_trained, scenario.training, catalog), scenario.training.stated_json()
        cluster, sheets["training"] = earlier.result("training", train, equal=stated, same=[catalog])
    deployments: dict[str, Deployment] = {}
    for index, serving in enumerate(scenario.servings):
        key = key_of(index, serving)
        with errors_at(path_of(index, len(scenario.servings))):
            deployments[key], sheets[key] = earlier.result(
                f"serving {index}", partial(_deployed, serving, catalog), equal=serving.stated_json(), same=[catalog]
            )
    if scenario.host:
        from nodehour.host.report.sheet import host_sheet
        from nodehour.host.site import site_for

        host = scenario.host
        if host.currency != prices.currency:
            host = host.model_copy(update={"currency": prices.currency})
        site = site_for(host, deployments, cluster, catalog, share=scenario.share_machines, earlier=earlier)
        sheets["host"] = host_sheet(site, cluster, sheets, catalog)
    sized = Sized(scenario, prices, cluster, deployments, site, sheets, earlier)
    return sized._replace(sheets={**sheets, **_with_costs(sized)})


def _with_costs(sized: Sized) -> dict[str, Sheet]:
    """The sheets that gain costs, once the workloads and the site are settled."""
    sheets, prices, costed = sized.sheets, sized.prices, {}
    if sized.cluster:
        from nodehour.cost.report.training import with_training_cost

        costed["training"] = with_training_cost(sheets["training"], sized.cluster, prices)
    for index, (key, deployment) in enumerate(sized.deployments.items()):
        with errors_at(path_of(index, len(sized.deployments))):
            costed[key] = _among_workloads(with_serving_cost(sheets[key], deployment, prices), index, sized.scenario)
    if sized.site and prices.inputs.purchases:
        from nodehour.cost.report.buying import with_price_check

        costed["host"] = with_price_check(sheets["host"], sized.site, prices)
    return costed


def _trained(training: Training, catalog: Catalog) -> tuple["Cluster", Sheet]:
    from nodehour.training.cluster import train
    from nodehour.training.report.sheet import training_sheet

    cluster = train(training, catalog)
    return cluster, training_sheet(cluster, catalog)


def _deployed(serving: Serving, catalog: Catalog) -> tuple[Deployment, Sheet]:
    deployment = deploy(serving, catalog)
    return deployment, serving_sheet(deployment, catalog)


def _among_workloads(sheet: Sheet, index: int, scenario: Scenario) -> Sheet:
    """A finished serving sheet under its workload's name, keys and path. Until this step every key is plain."""
    servings = scenario.servings
    if len(servings) == 1:
        return sheet
    prefix, path = prefix_of(index, servings[index]), path_of(index, len(servings))
    return replace(
        sheet,
        workload=title_of(servings[index]),
        headline=tuple(prefix + key for key in sheet.headline),
        assumptions={prefix + key: line for key, line in sheet.assumptions.items()},
        results={prefix + key: line for key, line in sheet.results.items()},
        questions=tuple(replace(question, field=moved(question.field, path)) for question in sheet.questions),
    )


@cache
def chapters() -> tuple[Chapter, ...]:
    from nodehour.cost.report.sheet import COST_CHAPTERS
    from nodehour.host.report.sheet import HOST_CHAPTERS
    from nodehour.training.report.sheet import TRAINING_CHAPTERS

    return (*TRAINING_CHAPTERS, *SERVING_CHAPTERS, *HOST_CHAPTERS, *COST_CHAPTERS)


def chapter_title(key: str) -> str:
    """The heading that a worked line stands under."""
    return next(chapter.title for chapter in chapters() if plain_key(key).startswith(f"{chapter.prefix}."))
