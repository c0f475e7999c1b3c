"""Changes to a scenario as it was stated. Each returns a new one."""

from collections.abc import Iterable
from typing import Any

from nodehour.draft.examples import EXAMPLES, examples_for
from nodehour.scenario.host import Machines

Stated = dict[str, Any]
WORKLOADS = ("training", "serving", "encoding")
_WHOLE_DEAL = ("deal", "pricing")  # the Deal page shows the training example while there is no workload


def with_examples(stated: Stated, sections: Iterable[str]) -> Stated:
    """The scenario with the example for each of these sections that it lacks, and for what those need."""
    sections = ["host" if section == "sites" else section for section in sections]  # they are stated on its page
    touched = [section for section in sections if section in (*EXAMPLES, *_WHOLE_DEAL)]
    if any(section in _WHOLE_DEAL for section in touched):
        has_work = any(name in (*stated, *touched) for name in (*WORKLOADS, "host"))
        touched = [section for section in touched if section in EXAMPLES] + ([] if has_work else ["training"])
    examples = examples_for(stated)
    # What is stated keeps its order, since a tab's sizings are found again by the scenario as it is written.
    new = stated | {name: examples[name] for name in touched if name not in stated}
    new |= {name: examples[name] for section in touched for name in needed_by(section, new) if name not in new}
    if "host" in stated and "serving" in new and "serving" not in stated:
        # The host's own machine fields pass to serving, so the others' machines move to their own group.
        machines, rest = machines_and_rest(new["host"])
        new["host"] = {"training" if "training" in stated else "encoding": machines, **rest} if machines else rest
    return new


def without_section(stated: Stated, section: str) -> Stated:
    new = {name: value for name, value in stated.items() if name != section}
    if section == "serving":
        new.pop("share_machines", None)
    if not any(name in new for name in WORKLOADS):
        new.pop("host", None)
        new.pop("sites", None)
    elif "host" in new and section == "serving":
        new["host"] = with_value(machines_and_rest(new["host"])[1], ["workloads"], None)
    elif "host" in new:
        new["host"] = {name: value for name, value in new["host"].items() if name != section}
    if "host" not in new and "pricing" in new and (currency := stated.get("host", {}).get("currency")):
        new["pricing"] = {**new["pricing"], "currency": currency}  # the prices that stay were stated in it
    return new


def inherited_from(stated: Stated) -> Stated:
    """What passes to the next deal: the chips that the seller sells, with the figures of any that are their own."""
    sold = stated.get("chips_sold", ())
    own = [chip for chip in stated.get("custom_chips", ()) if chip["id"] in sold or chip["name"] in sold]
    return {name: value for name, value in (("chips_sold", sold), ("custom_chips", own)) if value}


def needed_by(section: str, stated: Stated) -> list[str]:
    """The workloads that a section is sized with. The host takes the deal's own, or else the serving example."""
    return ([name for name in WORKLOADS if name in stated] or ["serving"]) if section == "host" else []


def machines_and_rest(host: Stated) -> tuple[Stated, Stated]:
    """The fields that describe one workload's machines, and the rest."""
    machines = {name: value for name, value in host.items() if name in Machines.model_fields}
    return machines, {name: value for name, value in host.items() if name not in machines}


def with_value(stated: Stated, path: list[str], value: Any) -> Stated:
    name, *rest = path
    if rest:
        inner = with_value(stated.get(name) or {}, rest, value)
        value = inner if inner or name in EXAMPLES else None
    return {key: old for key, old in stated.items() if key != name} if value is None else {**stated, name: value}
