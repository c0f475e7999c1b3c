"""Sizes a finding's candidate fixes, so that the one that is offered leaves nothing insufficient."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from nodehour.errors import InputError
from nodehour.result.summary import STATES, Finding, Fix, Sheet
from nodehour.scenario import Scenario, read_scenario
from nodehour.scenario.dotted import value_at, with_changes
from nodehour.scenario.servings import key_of, moved, path_of

MAX_STEPS = 8  # candidates chained into one fix
MAX_TRIALS = 24  # sizings for one finding

# Sizes a changed scenario. The second argument names the changed fields, so that like trials can share their parts.
SizeTrial = Callable[[Scenario, str], Mapping[str, Sheet]]


class _Trial(NamedTuple):
    stated: Mapping[str, Any]
    sheets: Mapping[str, Sheet]


@dataclass
class _Search:
    """The finding that is being mended, and how many more sizings it may take."""

    sheet_key: str
    sheet: Sheet
    finding: Finding
    trials_left: int = MAX_TRIALS


class Fixes:
    """The fixes for one scenario. Nothing is sized until a finding's `fix` or `changes` is read."""

    def __init__(self, scenario: Scenario | Mapping[str, Any], size_trial: SizeTrial) -> None:
        self._given, self._size_trial = scenario, size_trial
        self._trials: dict[str, _Trial | None] = {}

    def offered_on(self, sheet: Sheet, sheet_key: str) -> Sheet:
        """The sheet with findings that can size their own fixes. `sheet_key` is its key in the whole scenario."""
        if not any(finding.candidates for finding in sheet.findings):
            return sheet
        findings = (
            replace(each, sized_fix=cache(partial(self._fix, sheet_key, sheet, each))) if each.candidates else each
            for each in sheet.findings
        )
        return replace(sheet, findings=tuple(findings))

    @cached_property
    def _stated(self) -> Mapping[str, Any]:
        return read_scenario(self._given).as_stated()

    @cached_property
    def _serving_paths(self) -> Mapping[str, str]:
        servings = read_scenario(self._given).servings
        return {key_of(index, each): path_of(index, len(servings)) for index, each in enumerate(servings)}

    def _fix(self, sheet_key: str, sheet: Sheet, finding: Finding) -> Fix | None:
        search = _Search(sheet_key, sheet, finding)
        return next(self._chains(search, (), self._stated, sheet_key, sheet, [finding]), None)

    def _chains(
        self,
        search: _Search,
        steps: Sequence[Fix],
        stated: Mapping[str, Any],
        sheet_key: str,
        sheet: Sheet,
        findings: Sequence[Finding],
    ) -> Iterator[Fix]:
        """Every fix that holds and goes on from `steps` by mending one of `findings`, nearest first."""
        half_way = []
        for finding, candidate in ((each, candidate) for each in findings for candidate in each.candidates):
            step = self._step(sheet_key, sheet, candidate)
            if not search.trials_left or any(_contradicts(step, earlier) for earlier in steps):
                continue
            search.trials_left -= 1
            chain = (*steps, step)
            trial = self._trial(stated, chain)
            if trial and not _remains(finding, sheet, trial.sheets[sheet_key]):
                yield from self._completed(search, chain, trial)
            elif trial and not steps:
                half_way.append((chain, trial))
        # Last come those that leave the finding in place, perhaps for another cause that has a fix of its own.
        for chain, trial in half_way:
            yield from self._completed(search, chain, trial)

    def _completed(self, search: _Search, chain: Sequence[Fix], trial: _Trial) -> Iterator[Fix]:
        """The chain itself if it holds, or else those that go on to mend what it leaves insufficient."""
        # Workloads come before the host, whose machines follow from them.
        short_key = next((key for key, each in trial.sheets.items() if each.state == "insufficient"), None)
        if short_key is None:
            if not _remains(search.finding, search.sheet, trial.sheets[search.sheet_key]):
                yield self._merged(chain, trial)
        elif len(chain) < MAX_STEPS:
            short = trial.sheets[short_key]
            shortfalls = [each for each in short.findings if each.state == "insufficient"]
            yield from self._chains(search, chain, trial.stated, short_key, short, shortfalls)

    def _step(self, sheet_key: str, sheet: Sheet, candidate: Fix) -> Fix:
        """The candidate, with its fields and its subject as the whole scenario names them."""
        path = self._serving_paths.get(sheet_key, "serving")
        changes = {moved(field, path): value for field, value in candidate.changes.items()}
        return Fix(candidate.text, changes, candidate.whose or sheet.workload or sheet_key.capitalize())

    def _trial(self, stated: Mapping[str, Any], chain: Sequence[Fix]) -> _Trial | None:
        """The scenario after the chain's last step, sized. None if it is refused."""
        key = repr([step.changes for step in chain])
        if key not in self._trials:
            try:
                scenario = read_scenario(with_changes(stated, chain[-1].changes))
                sheets = self._size_trial(scenario, " ".join(chain[-1].changes))
                self._trials[key] = _Trial(scenario.as_stated(), sheets)
            except InputError:
                self._trials[key] = None
        return self._trials[key]

    def _merged(self, chain: Sequence[Fix], trial: _Trial) -> Fix:
        """One fix for the chain. Its values are read back from the trial, so they are as an export writes them."""
        fields = dict.fromkeys(field for step in chain for field in step.changes)
        outermost = (field for field in fields if not any(field.startswith(f"{other}.") for other in fields))
        changes = {
            field: value
            for field in outermost
            if (value := value_at(trial.stated, field)) != value_at(self._stated, field)
        }
        sentences, subject = [], chain[0].whose
        for place, step in enumerate(chain):
            if not any(_replaces(later, step) for later in chain[place + 1 :]):
                sentences.append(step.text if step.whose == subject else f"{step.whose}: {step.text}")
                subject = step.whose
        return Fix(" ".join(sentences), changes)


def _remains(finding: Finding, before: Sheet, after: Sheet) -> bool:
    """Whether it is still there. They are counted, since the host may find the same of several workloads."""

    def alike(sheet: Sheet) -> int:
        as_bad = STATES[STATES.index(finding.state) :]
        return sum(each.code == finding.code and each.state in as_bad for each in sheet.findings)

    return alike(after) >= alike(before)


def _replaces(later: Fix, earlier: Fix) -> bool:
    return earlier.changes.keys() <= later.changes.keys()


def _contradicts(later: Fix, earlier: Fix) -> bool:
    """Whether it takes back only a part of the earlier step, whose sentence would then be half true."""
    differs = any(later.changes.get(field, value) != value for field, value in earlier.changes.items())
    return differs and not _replaces(later, earlier)
