"""The step that sizes candidate fixes, on sheets made up from a few rules."""

from typing import NamedTuple

from nodehour import size
from nodehour.errors import InputError
from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.scenario import read_scenario
from nodehour.sizing.cache import SizingCache
from nodehour.sizing.fixes import MAX_TRIALS, Fixes
from nodehour.workload import WorkloadId, workloads_of

SERVING = {"parameters": 8e9, "users": 100}
FIRST = WorkloadId("serving")


def users(count):
    return Fix(f"Serve {count} users.", {"serving.users": count})


class Outcome(NamedTuple):
    sheets: dict

    @property
    def first_short(self):
        return next((part for part, sheet in self.sheets.items() if sheet.state == "insufficient"), None)

    def findings(self, part):
        return self.sheets[part].findings


class Desk:
    """Over 50 users do not fit and 13 are refused. The host needs 10 GB for each user short of 100."""

    def __init__(self, *candidates, host_has_a_fix=True):
        self.candidates, self.host_has_a_fix, self.trials = candidates, host_has_a_fix, 0

    def sheets(self, scenario):
        sheets = {}
        for id, serving in zip(workloads_of(scenario), scenario.servings, strict=True):
            if serving.users == 13:
                raise InputError("serving.users", "refused")
            sheet = sheets[id] = Worksheet("serving")
            if serving.users > 50:
                sheet.find("crowded", "insufficient", "Too many.", "Serve fewer.", *self.candidates)
            elif serving.users > 40:
                sheet.find("tight", "insufficient", "Still too many.", "", users(40))
        if scenario.host:
            sheet, need = sheets.setdefault("host", Worksheet("host")), 10 * (100 - scenario.servings[0].users)
            if scenario.host.ram_gb < need:
                fixes = [Fix(f"Fit {need} GB.", {"host.ram_gb": need})] * self.host_has_a_fix
                sheet.find("ram", "insufficient", "Short.", "", *fixes)
        return {key: sheet.finish("", gpus=1, headline=(), left_out="") for key, sheet in sheets.items()}

    def trial(self, scenario, _):
        self.trials += 1
        return Outcome(self.sheets(scenario))

    def finding(self, stated, key=FIRST):
        scenario = read_scenario(stated)
        return Fixes(scenario, self.trial).offered_on(self.sheets(scenario)[key], key).findings[0]


def test_the_first_candidate_that_holds_is_offered():
    finding = Desk(users(60), users(13), users(-1), users(30), users(20)).finding({"serving": SERVING})
    assert (finding.fix, finding.changes) == ("Serve 30 users.", {"serving.users": 30})


def test_the_advice_stands_where_none_holds():
    finding = Desk(users(60)).finding({"serving": SERVING})
    assert (finding.fix, finding.changes) == ("Serve fewer.", {})


def test_nothing_is_sized_until_the_fix_is_read_and_then_once():
    desk = Desk(users(30))
    finding = desk.finding({"serving": SERVING})
    assert (finding.state, desk.trials) == ("insufficient", 0)
    assert (finding.fix, bool(finding.changes), desk.trials) == ("Serve 30 users.", True, 1)


def test_a_fix_that_makes_the_host_short_mends_that_too_or_is_not_offered():
    stated = {"serving": SERVING, "host": {"ram_gb": 64}}
    finding = Desk(users(30)).finding(stated)
    assert finding.fix == "Serve 30 users. Host: Fit 700 GB."
    assert finding.changes == {"serving.users": 30, "host.ram_gb": 700}
    assert Desk(users(30), host_has_a_fix=False).finding(stated).changes == {}


def test_a_step_that_a_later_one_replaces_is_not_said():
    finding = Desk(users(45)).finding({"serving": SERVING})
    assert (finding.fix, finding.changes) == ("Serve 40 users.", {"serving.users": 40})


def test_a_step_that_is_not_needed_is_dropped_and_its_figures_go_with_it():
    def sheets(scenario):
        sheet, serving = Worksheet("serving"), scenario.serving
        if not serving.replicas:
            spread = Fix(f"Put {serving.users} users on 2 replicas.", {"serving.replicas": 2})
            sheet.find("crowded" if serving.users > 50 else "slow", "insufficient", "Short.", "", users(30), spread)
        return {FIRST: sheet.finish("", gpus=1, headline=(), left_out="")}

    scenario = read_scenario({"serving": SERVING})
    fixes = Fixes(scenario, lambda changed, _: Outcome(sheets(changed)))
    (finding,) = fixes.offered_on(sheets(scenario)[FIRST], FIRST).findings
    assert (finding.fix, finding.changes) == ("Put 100 users on 2 replicas.", {"serving.replicas": 2})


def test_a_budget_that_a_later_step_outgrows_is_raised_once_and_not_also_held_against_less():
    prices = {"rates": [{"chip": "h100", "per_gpu_hour": 2.5}], "purchases": [{"chip": "h100", "per_gpu": 30_000}]}
    deal = {"training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6}, "host": {"machines": 2}}
    deal["pricing"] = prices | {"budget": 50_000}
    finding = next(each for each in size(deal).findings if each.code == "training.over_budget")
    assert finding.changes == {"host.machines": 3, "pricing.budget": 24 * 30_000}


def test_a_candidate_that_leaves_its_finding_for_another_cause_goes_on_to_that_one():
    def sheets(scenario):
        sheet, serving = Worksheet("serving"), scenario.serving
        if serving.users > 50:
            sheet.find("slow", "insufficient", "Too many.", "", users(30))
        elif not serving.replicas:
            sheet.find("slow", "insufficient", "Too few.", "", Fix("Use 2 replicas.", {"serving.replicas": 2}))
        return {FIRST: sheet.finish("", gpus=1, headline=(), left_out="")}

    scenario = read_scenario({"serving": SERVING})
    (finding,) = (
        Fixes(scenario, lambda changed, _: Outcome(sheets(changed))).offered_on(sheets(scenario)[FIRST], FIRST).findings
    )
    assert finding.changes == {"serving.users": 30, "serving.replicas": 2}


def test_a_fix_names_its_own_workload():
    stated = {"serving": [{**SERVING, "users": 10}, {**SERVING, "name": "Code"}]}
    assert Desk(users(30)).finding(stated, WorkloadId("serving", "Code")).changes == {"serving.1.users": 30}


def test_changes_leave_out_what_is_already_so():
    candidate = Fix("Serve 30.", {"serving.users": "30", "serving.engine.tp": None, "serving.parameters": 8e9})
    assert Desk(candidate).finding({"serving": SERVING}).changes == {"serving.users": 30}


def test_the_sizings_for_one_finding_are_bounded():
    desk = Desk(*map(users, range(51, 200)))
    assert (desk.finding({"serving": SERVING}).changes, desk.trials) == ({}, MAX_TRIALS)


def test_a_trial_uses_cached_parts_and_leaves_them_in_place():
    earlier = SizingCache()
    kept = earlier.result(("step", FIRST), object, equal=1, same=[])
    assert earlier.for_trial("trial").result(("step", FIRST), object, equal=1, same=[]) is kept
    tried = earlier.for_trial("trial").result(("step", FIRST), object, equal=2, same=[])
    assert earlier.for_trial("trial").result(("step", FIRST), object, equal=2, same=[]) is tried is not kept
    assert earlier.result(("step", FIRST), object, equal=1, same=[]) is kept


def test_the_cache_forgets_a_workload_that_was_renamed():
    cache, key = SizingCache(), ("step", WorkloadId("serving", "Old"))
    kept = cache.result(key, object, same=[])
    cache.keep_only({key[1]})
    assert cache.result(key, object, same=[]) is kept
    cache.keep_only({WorkloadId("serving", "New")})
    assert cache.result(key, object, same=[]) is not kept
