"""How far the predictions are from public measurements."""

from collections.abc import Callable
from functools import partial

from nodehour.evidence.study import studies
from nodehour.ui.evidence.count import count_evidence
from nodehour.ui.evidence.credits import credits
from nodehour.ui.evidence.slmtrainbench import explorer
from nodehour.ui.evidence.speed import speed_evidence
from nodehour.ui.evidence.whole_runs import whole_runs_evidence
from nodehour.ui.kit import folds
from nodehour.ui.kit.current import current_draft
from nodehour.ui.shell.toolbar import toolbar

toolbar(current_draft(), "evidence")
topics: dict[str, Callable[[], None]] = {
    study.title: partial(speed_evidence, name) for name, study in studies().items()
}
folds.tabs(
    "evidence",
    topics
    | {"GPU count": count_evidence, "Whole runs": whole_runs_evidence, "SLMTrainBench": explorer, "Credits": credits},
    bind="query-params",
)
