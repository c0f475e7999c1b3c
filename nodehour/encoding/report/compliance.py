"""What is asked of each model beside the language model, and how its GPUs answer that."""

from collections.abc import Iterator

from nodehour.encoding.report.words import task_in_words
from nodehour.encoding.sized import SizedEncoding
from nodehour.result.compliance import DEMAND, Check, Outcome
from nodehour.text import units
from nodehour.text.rounding import within


def encoding_checks(encoding: SizedEncoding) -> Iterator[Check]:
    for models in encoding.model_sets:
        gpus, _, most = models.working_gpus
        outcome: Outcome = "likely" if most > gpus else "met"
        for task in models.tasks:
            if within(task.memory_gb, encoding.usable_gb):
                busy = f"Takes {units.percent(task.gpu_time.value / gpus)} of {units.count(gpus, 'GPU')} at the peak"
                yield Check(DEMAND, task_in_words(task), busy, outcome)
            else:
                yield Check(DEMAND, task_in_words(task), "It does not fit one GPU", "not_met")
        if hours := models.index_within_hours:
            yield Check(
                "Indexing", f"Within {units.duration(hours)}", units.duration(models.index_hours.value), outcome
            )
