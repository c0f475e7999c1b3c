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


def faults(export):
    """The fixes in it that do not hold."""
    for finding in export["findings"]:
        if finding["changes"]:
            after = nodehour.size(applied(export["scenario"], finding["changes"]))
            alike = [
                sum(code == finding["code"] and SEVERITY[state] >= SEVERITY[finding["state"]] for code, state in found)
                for found in (
                    [(each["code"], each["state"]) for each in export["findings"]],
                    [(each.code, each.state) for each in after.findings],
                )
            ]
            if "insufficient" in after.states.values() or alike[1] >= alike[0] or not finding["fix"]:
                yield finding


def test_an_applied_fix_removes_its_finding_and_leaves_nothing_insufficient():
    exports = [exported(deal_at_random(seed)) for seed in range(45)]
    assert [fault for export in exports for fault in faults(export)] == []
    mended = [each for export in exports for each in export["findings"] if each["state"] == "insufficient"]
    assert sum(bool(each["changes"]) for each in mended) >= 20
