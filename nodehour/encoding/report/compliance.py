"""What is asked of each model beside the language model, and how its GPUs answer that."""

from collections.abc import Iterator

from nodehour.encoding.report.words import task_in_words
from nodehour.encoding.sized import ModelSet, SizedEncoding
from nodehour.encoding.task import SizedTask
from nodehour.result.compliance import DEMAND, Check, Outcome
from nodehour.text import units
from nodehour.text.rounding import within


def encoding_checks(encoding: SizedEncoding) -> Iterator[Check]:
    """Yields a check for each model, with the figures of the first site, and one for any time to index."""
    for tasks in encoding.groupings:
        at_sites = [each for each in encoding.model_sets if each.tasks == tasks]
        is_sure = all(each.working_gpus.high <= each.working_gpus.value for each in at_sites)
        outcome: Outcome = "met" if is_sure else "likely"
        models = at_sites[0]
        for task in tasks:
            if not within(task.memory_gb, encoding.usable_gb):
                yield Check(DEMAND, task_in_words(task), "It does not fit one GPU", "not_met")
            elif task.demand.per_s or task.passages:
                yield Check(DEMAND, task_in_words(task), _time_taken(task, models), outcome)
            else:
                yield Check(DEMAND, task_in_words(task), "No demand reaches it", "unchecked")
        if hours := models.index_within_hours:
            taken = units.duration(models.index_hours.value)
            yield Check("Indexing", f"Within {units.duration(hours)}", taken, outcome)


def _time_taken(task: SizedTask, models: ModelSet) -> str:
    gpus, where = models.working_gpus.value, f" in {models.site.name}" * bool(models.site.name)
    share = task.gpu_time.value * models.site.share / gpus
    return f"Takes {units.percent(share)} of {units.count(gpus, 'GPU')}{where} at the peak"
