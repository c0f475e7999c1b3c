"""A fix that an export offers, applied to the export's own scenario, removes its finding and leaves nothing short."""

import json

import nodehour
from tests.deals_at_random import deal_at_random

SEVERITY = {"feasible": 0, "conditional": 1, "insufficient": 2}


def exported(scenario):
    return json.loads(json.dumps(nodehour.size(scenario).to_dict()))


def applied(scenario, changes):
    """As a reader of the export would do it, with none of the product's code."""
    scenario = json.loads(json.dumps(scenario))
    for field, value in changes.items():
        *parents, name = field.split(".")
        group = scenario
        for parent in parents:
            group = group[int(parent)] if isinstance(group, list) else group.setdefault(parent, {})
        if value is None:
            del group[name]
        else:
            group[name] = value
    return scenario


def how_many_like(finding, findings):
    """With its code and at least as bad. A serving workload's findings start with its name, if it is one of several."""
    name = finding["text"].partition(": ")[0]
    start = f"{name}: " if finding["code"].startswith("serving.") and name in ("Serving", "Code", "Mail") else ""
    return sum(
        code == finding["code"] and SEVERITY[state] >= SEVERITY[finding["state"]] and text.startswith(start)
        for code, state, text in findings
    )


def faults(export):
    """The fixes in it that do not hold."""
    before = [(each["code"], each["state"], each["text"]) for each in export["findings"]]
    for finding in export["findings"]:
        if finding["changes"]:
            summary = nodehour.size(applied(export["scenario"], finding["changes"]))
            after = [(each.code, each.state, each.text) for each in summary.findings]
            remains = how_many_like(finding, after) >= how_many_like(finding, before)
            if remains or "insufficient" in summary.states.values() or not finding["fix"]:
                yield finding


def test_an_applied_fix_removes_its_finding_and_leaves_nothing_insufficient():
    exports = [exported(deal_at_random(seed)) for seed in range(45)]
    assert [fault for export in exports for fault in faults(export)] == []
    mended = [each for export in exports for each in export["findings"] if each["state"] == "insufficient"]
    assert sum(bool(each["changes"]) for each in mended) >= 20
