"""The search among a finding's candidate fixes, so that the one that is offered leaves nothing insufficient."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple, Protocol

from nodehour.errors import InputError
from nodehour.result.summary import STATES, Finding, Fix, Sheet
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.dotted import value_at, with_changes
from nodehour.scenario.messages import validated
from nodehour.scenario.serving import Serving
from nodehour.sizing.sized import Part
from nodehour.workload import workloads_of

MAX_STEPS = 8  # candidates chained into one fix
MAX_TRIALS = 24  # sizings for one finding


class Trial(Protocol):
    """A changed scenario, sized. Its findings take a report, so they are read only where its shortfalls do not tell."""

    @property
    def first_short(self) -> Part | None: ...

    def findings(self, part: Part) -> Sequence[Finding]: ...


class _Trial(NamedTuple):
    scenario: Scenario
    first_short: Part | None
    findings: Callable[[Part], Sequence[Finding]]


class _Target(NamedTuple):
    """A finding that is to be mended, with the others of its part."""

    part: Part
    finding: Finding
    among: Sequence[Finding]

    def remains(self, trial: _Trial) -> bool:
        """Returns whether it is still there. They are counted, since the host may find the same of several pools."""
        if self.finding.state == "insufficient" and trial.first_short is None:
            return False
        as_bad = STATES[STATES.index(self.finding.state) :]
        before, after = (
            sum(each.code == self.finding.code and each.state in as_bad for each in findings)
            for findings in (self.among, trial.findings(self.part))
        )
        return after >= before

    def is_mended_in(self, trial: _Trial) -> bool:
        return trial.first_short is None and not self.remains(trial)


@dataclass
class _Search:
    target: _Target
    trials_left: int = MAX_TRIALS


class Fixes:
    """The fixes for one scenario. Nothing is sized until a finding's `fix` or `changes` is read.

    `size_trial` takes a changed scenario and the names of the changed fields, so that like trials can share a cache.
    """

    def __init__(self, scenario: Scenario, size_trial: Callable[[Scenario, str], Trial]) -> None:
        self._scenario, self._size_trial = scenario, size_trial
        self._trials: dict[str, _Trial | None] = {}

    def offered_on(self, sheet: Sheet, part: Part) -> Sheet:
        """Returns the sheet with findings that can size their own fixes."""
        findings = (
            replace(each, sized_fix=cache(partial(self._fix, _Target(part, each, sheet.findings))))
            if each.candidates
            else each
            for each in sheet.findings
        )
        return replace(sheet, findings=tuple(findings))

    @cached_property
    def _stated(self) -> Mapping[str, Any]:
        return self._scenario.as_stated()

    def _fix(self, target: _Target) -> Fix | None:
        return next(self._chains(_Search(target), (), [target]), None)

    def _chains(self, search: _Search, steps: Sequence[Fix], targets: Sequence[_Target]) -> Iterator[Fix]:
        """Yields every fix that holds and goes on from `steps` by mending one of `targets`, nearest first."""
        half_way = []
        offered = [(each, self._step(each.part, fix)) for each in targets for fix in each.finding.candidates]
        # An input that the chain has already changed is changed again before a further one is.
        changed = [each.changes.keys() for each in steps]
        for target, step in sorted(offered, key=lambda pair: pair[1].changes.keys() not in changed):
            if not search.trials_left or any(_contradicts(step, earlier) for earlier in steps):
                continue
            search.trials_left -= 1
            chain = (*steps, step)
            trial = self._trial(chain)
            if trial and not target.remains(trial):
                yield from self._completed(search, chain, trial)
            elif trial and not steps:
                half_way.append((chain, trial))
        # Last come those that leave the finding in place, perhaps for another cause that has a fix of its own.
        for chain, trial in half_way:
            yield from self._completed(search, chain, trial)

    def _completed(self, search: _Search, chain: Sequence[Fix], trial: _Trial) -> Iterator[Fix]:
        """Yields the chain itself if it holds, or else those that go on to mend what it leaves insufficient."""
        if search.target.is_mended_in(trial):
            yield self._shortest(search.target, chain, trial, chain[0].whose)
        elif trial.first_short is not None and len(chain) < MAX_STEPS:
            findings = trial.findings(trial.first_short)
            targets = [_Target(trial.first_short, each, findings) for each in findings if each.state == "insufficient"]
            yield from self._chains(search, chain, targets)

    def _shortest(self, target: _Target, chain: Sequence[Fix], trial: _Trial, subject: str) -> Fix:
        """Returns one fix for a chain that holds, without the steps that it holds just as well without."""
        for place in range(len(chain)):
            fewer = (*chain[:place], *chain[place + 1 :])
            if fewer and (without := self._trial(fewer)) and target.is_mended_in(without):
                reworded = [self._said_after(fewer[:at], step) for at, step in enumerate(fewer)]
                return self._shortest(target, reworded, without, subject)
        return self._merged(chain, trial, subject)

    def _said_after(self, earlier: Sequence[Fix], step: Fix) -> Fix:
        """Returns the step as it is offered after just those, since a dropped step may have moved its figures."""
        before = self._trial(earlier)
        if before is None or (part := before.first_short) is None:
            return step
        offered = (self._step(part, each) for finding in before.findings(part) for each in finding.candidates)
        return next((each for each in offered if each.changes == step.changes), step)

    def _step(self, part: Part, candidate: Fix) -> Fix:
        """Returns the candidate, with its fields and its subject as the whole scenario names them."""
        if part == "host":
            return candidate._replace(whose=candidate.whose or "Host")
        workload = workloads_of(self._scenario)[part]
        return Fix(
            candidate.text, {workload.field(name): value for name, value in candidate.changes.items()}, part.title
        )

    def _trial(self, chain: Sequence[Fix]) -> _Trial | None:
        """Returns the scenario after the chain's steps, sized, or None if it is refused."""
        key = repr([step.changes for step in chain])
        if key not in self._trials:
            try:
                scenario = self._scenario
                for step in chain:
                    scenario = _changed(scenario, step.changes)
                outcome = self._size_trial(scenario, " ".join(chain[-1].changes if chain else ()))
                self._trials[key] = _Trial(scenario, outcome.first_short, cache(outcome.findings))
            except InputError:
                self._trials[key] = None
        return self._trials[key]

    def _merged(self, chain: Sequence[Fix], trial: _Trial, subject: str) -> Fix:
        """Returns one fix for the chain. Its values come from the trial, so they are as an export writes them."""
        fields = dict.fromkeys(field for step in chain for field in step.changes)
        outermost = (field for field in fields if not any(field.startswith(f"{other}.") for other in fields))
        stated = trial.scenario.as_stated()
        changes = {
            field: value for field in outermost if (value := value_at(stated, field)) != value_at(self._stated, field)
        }
        sentences = []
        for place, step in enumerate(chain):
            if not any(_replaces(later, step) for later in chain[place + 1 :]):
                sentences.append(step.text if step.whose == subject else f"{step.whose}: {step.text}")
                subject = step.whose
        return Fix(" ".join(sentences), changes)


def _changed(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """Returns the changed scenario. Uses that are not named are not read again, since each may have a fix to try."""
    stated = with_changes(scenario.as_stated(), changes)
    if len(scenario.servings) < 2 or not all(re.match(r"serving\.\d+\.(?!name|chip)", field) for field in changes):
        return read_scenario(stated)
    servings = list(scenario.servings)
    for place in {int(field.split(".")[1]) for field in changes}:
        servings[place] = validated(Serving, stated["serving"][place])
    return scenario.model_copy(update={"serving": tuple(servings), "sent": None})


def _replaces(later: Fix, earlier: Fix) -> bool:
    return earlier.changes.keys() <= later.changes.keys()


def _contradicts(later: Fix, earlier: Fix) -> bool:
    """Returns whether it takes back only a part of the earlier step, whose sentence would then be half true."""
    differs = any(later.changes.get(field, value) != value for field, value in earlier.changes.items())
    return differs and not _replaces(later, earlier)
