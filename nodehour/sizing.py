"""From a scenario to its summary."""

from collections.abc import Mapping
from typing import Any

from nodehour.catalog import Catalog, builtin_catalog
from nodehour.errors import InputError, quoted
from nodehour.host.sheet import HOST_CHAPTERS, host_sheet
from nodehour.scenario import Scenario, read_scenario
from nodehour.serving.sheet import SERVING_CHAPTERS, deploy, serving_sheet
from nodehour.summary import Summary
from nodehour.training.sheet import TRAINING_CHAPTERS, train, training_sheet

CHAPTERS = (*TRAINING_CHAPTERS, *SERVING_CHAPTERS, *HOST_CHAPTERS)


def size(scenario: Scenario | Mapping[str, Any], *, catalog: Catalog | None = None) -> Summary:
    """Size every part that the scenario states.

    Bad input raises InputError. A configuration that does not fit is a result, with the state `insufficient`.
    """
    scenario = read_scenario(scenario)
    if not isinstance(catalog, Catalog | None):
        raise InputError(
            "catalog",
            f"got {quoted(catalog)}; accepted: what read_catalog(folder) returns, or None for the built-in one",
        )
    catalog = (catalog or builtin_catalog()).including(scenario)
    if scenario.host and not (scenario.training or scenario.serving):
        raise InputError("host", "got a host with nothing to run; accepted beside training, serving or both")
    sheets = {}
    cluster = deployment = None
    if scenario.training:
        cluster = train(scenario.training, catalog)
        sheets["training"] = training_sheet(cluster, catalog)
    if scenario.serving:
        deployment = deploy(scenario.serving, catalog)
        sheets["serving"] = serving_sheet(deployment, catalog)
    if scenario.host:
        sheets["host"] = host_sheet(scenario.host, deployment, cluster, sheets, catalog)
    return Summary(scenario.as_stated(), catalog.as_of, sheets)


def chapter_title(key: str) -> str:
    """The heading that a worked line stands under."""
    return next(chapter.title for chapter in CHAPTERS if key.startswith(f"{chapter.prefix}."))
