"""Adding and removing the models of the encoding workload."""

from dataclasses import replace

from nodehour.catalog.encoder_models import usual_models
from nodehour.draft.editing import Draft
from nodehour.draft.stated import Stated, without_section
from nodehour.encoding.demand import requests_per_s
from nodehour.scenario.encoding import TASKS, Task
from nodehour.scenario.serving import RETRIEVAL_FIELDS
from nodehour.scenario.workload import MODEL_FIELDS
from nodehour.serving.replica.service import service_for

_FIRST_AUDIO_HOURS = 100


def stated_tasks(draft: Draft) -> list[Task]:
    return [task for task in TASKS if task in draft.stated.get("encoding", {})]


def add_tasks(draft: Draft, *tasks: Task) -> None:
    """Adds the usual model for each task, or the one that it last had. A deal's first takes its serving example in."""
    changes: Stated = {}
    for task in (each for each in tasks if each not in stated_tasks(draft)):
        first = {"model": usual_models(task)[0]} | (
            {"audio_hours_per_day": _FIRST_AUDIO_HOURS} if task == "speech" else {}
        )
        changes[f"encoding.{task}"] = draft.set_aside.get(f"encoding.{task}", first)
    with draft.one_step():
        if not stated_tasks(draft):
            draft.include("serving")
        draft.change(changes)


def remove_task(draft: Draft, task: Task) -> None:
    with draft.one_step():
        draft.put_aside({f"encoding.{task}": draft.stated["encoding"][task]})
        if stated_tasks(draft) == [task]:
            stated = without_section(draft.stated, "encoding")
            draft.commit(replace(draft.state, stated=stated))
        else:
            draft.change({f"encoding.{task}": None})


def size_retrieval(draft: Draft) -> None:
    """Adds an embedder and a reranker, in place of any memory that the workload in view keeps for them."""
    with draft.one_step():
        add_tasks(draft, "embedder", "reranker")
        draft.change({f"serving.{name}": None for name in RETRIEVAL_FIELDS})


def task_of_serving(draft: Draft) -> Task | None:
    """Returns the task of the serving workload in view, if its model writes no text and that task has no model yet."""
    model = service_for(draft.value("serving"), draft.catalog).model.architecture
    task: Task = "reranker" if model.labels else "embedder"
    return None if model.generates or task in stated_tasks(draft) else task


def move_serving(draft: Draft, task: Task) -> None:
    """Turns the serving workload in view into a model of the encoding workload, with its demand."""
    use = service_for(draft.value("serving"), draft.catalog).inputs
    model = {name: getattr(use, name) for name in MODEL_FIELDS}
    changes: Stated = {f"encoding.{task}": model | {"items_per_s": requests_per_s(use), "tokens": use.prompt_tokens}}
    with draft.one_step():
        draft.change(changes if stated_tasks(draft) else changes | {"encoding.chip": use.chip})
        if len(draft.servings) > 1:
            draft.remove_workload(draft.in_view)
        else:
            draft.remove("serving")
