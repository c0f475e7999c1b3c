"""Adding, moving and removing the encoding workload's models."""

from nodehour.draft import encoders
from nodehour.draft.editing import Draft
from nodehour.scenario import read_scenario

RAG = {"model": "meta-llama/Llama-3.1-8B-Instruct", "chip": "h200", "preset": "rag", "requests_per_s": 2}
GUARD = {"model": "meta-llama/Llama-Guard-3-1B"}


def opened(**scenario):
    draft = Draft()
    draft.open(read_scenario(scenario))
    return draft


def test_the_first_model_follows_the_example_and_is_one_step():
    draft = Draft()
    encoders.add_tasks(draft, "embedder", "reranker")
    assert draft.whole().lines["encoding.embedder.demand"].value > 0
    assert draft.value("encoding.chip") == draft.value("serving.chip") and not draft.is_stated("encoding.chip")
    draft.undo()
    assert draft.is_example("deal")


def test_a_model_that_is_turned_off_comes_back_as_it_was():
    guard = GUARD | {"items_per_s": 7}
    draft = opened(serving=RAG, encoding={"guard": guard}, host={"encoding": {"machines": 1}})
    encoders.remove_task(draft, "guard")
    assert "encoding" not in draft.stated and draft.stated["host"] == {}
    encoders.add_tasks(draft, "guard")
    assert draft.stated["encoding"] == {"guard": guard}


def test_turning_off_the_last_model_keeps_the_others_that_were_set_aside():
    draft = opened(serving=RAG, encoding={"guard": GUARD | {"items_per_s": 7}})
    encoders.add_tasks(draft, "embedder")
    encoders.remove_task(draft, "guard")
    encoders.remove_task(draft, "embedder")
    encoders.add_tasks(draft, "guard")
    assert draft.value("encoding.guard.items_per_s") == 7


def test_sizing_retrieval_takes_the_place_of_reserved_memory():
    draft = opened(serving=RAG | {"embedder_gb": 4})
    encoders.size_retrieval(draft)
    assert draft.stated["serving"] == RAG and encoders.stated_tasks(draft) == ["embedder", "reranker"]


def test_a_reranker_that_was_served_moves_with_its_demand():
    served = {"model": "BAAI/bge-reranker-v2-m3", "chip": "l4", "requests_per_s": 5, "prompt_tokens": 300}
    draft = opened(serving=served, host={})
    assert "serving_speed.user_tokens_per_s" not in draft.whole().lines
    encoders.move_serving(draft, encoders.task_of_serving(draft))
    reranker = {"model": served["model"], "items_per_s": 5, "tokens": 300}
    assert draft.stated == {"version": 1, "host": {}, "encoding": {"reranker": reranker, "chip": "l4"}}
    assert draft.summary("host").sheets["host"].lines["host.machines"].value == 1


def test_a_model_follows_a_use_through_a_change_of_name():
    serving = [RAG | {"name": "Search"}, RAG | {"name": "Chat"}]
    draft = opened(serving=serving, encoding={"guard": GUARD | {"uses": ["search"]}})
    draft.change({"serving.name": "Ask"})
    assert draft.value("encoding.guard.uses") == ("Ask",)
