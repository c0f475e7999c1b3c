"""Several serving workloads in one deal."""

import pytest

import nodehour
from nodehour import InputError, Scenario
from nodehour.export.json_summary import scenario_json, summary_json
from nodehour.scenario.stored import read_file, read_token, write_token
from nodehour.sizing import chapter_title

CHAT = {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "users": 100, "preset": "chat"}
CODE = {"name": "Code 3.1", "parameters": 8e9, "chip": "h200"}
TOO_BIG = {"name": "Big", "parameters": 405e9, "users": 10, "gpus": 1}


def test_a_list_of_one_is_the_object():
    assert Scenario(serving=[CHAT]).serving.users == 100
    assert nodehour.size({"serving": [CHAT], "host": {}}) == nodehour.size({"serving": CHAT, "host": {}})


def test_each_workload_has_the_lines_that_it_has_alone():
    both, chat, code = (nodehour.size({"serving": each}) for each in ([CHAT, CODE], CHAT, CODE))
    assert list(both.sheets) == ["serving", "Code 3.1/serving", "deal"]
    totals = {key: both.lines[key] for key in ("deal.gpus", "deal.nodes")}
    assert both.lines == {**chat.lines, **{f"Code 3.1/{key}": line for key, line in code.lines.items()}, **totals}
    assert totals["deal.gpus"].value == chat.sheets["serving"].gpus + code.sheets["serving"].gpus
    assert set(both.sheets["Code 3.1/serving"].headline) <= set(both.lines)
    assert chapter_title("Code 3.1/serving_desk.gpus") == chapter_title("serving_desk.gpus")


def test_the_worst_workload_sets_the_state_and_findings_and_questions_say_whose_they_are():
    summary = nodehour.size({"serving": [CHAT, TOO_BIG, CODE]})
    assert summary.states == {"serving": "insufficient"}
    assert all(finding.code.startswith("serving.") for finding in summary.findings)
    assert {each.text.partition(": ")[0] for each in summary.findings if each.state == "insufficient"} == {"Big"}
    asked = {question.field: question.text for question in summary.questions}
    assert asked["serving.2.users"].startswith("Code 3.1: How many users")


def test_a_list_survives_links_and_files_with_what_each_workload_answered():
    summary = nodehour.size({"serving": [CHAT, CODE], "share_machines": True})
    assert summary.scenario == {"version": 1, "serving": [CHAT, CODE], "share_machines": True}
    assert read_token(write_token(summary.scenario)).as_stated() == summary.scenario
    for reopened in (read_file(scenario_json(summary)), read_file(summary_json(summary))):
        assert reopened.as_stated() == summary.scenario
        sent = [(each.name, each.gpus) for each in reopened.sent.workloads]
        assert sent == [("Code 3.1", nodehour.size({"serving": CODE}).sheets["serving"].gpus)]


@pytest.mark.parametrize(
    ("serving", "field", "words"),
    [
        ([], "serving", "1 to 100"),
        ([CODE | {"name": str(n)} for n in range(101)], "serving", "1 to 100"),
        (5, "serving", "an object"),
        ([CHAT, None], "serving.1", "an object"),
        ([CHAT, CHAT], "serving.1.name", "missing"),
        ([CODE, CODE | {"name": "CODE 3.1"}], "serving.1.name", "twice"),
        ([CHAT, CODE | {"name": "a/b"}], "serving.1.name", "no /"),
        ([CHAT, CODE | {"name": "x" * 41}], "serving.1.name", "40 characters"),
        ([CHAT, CODE | {"name": "Host"}], "serving.1.name", "any name but"),
        ([CHAT, CODE | {"users": 0}], "serving.1.users", "got 0"),
        ([CHAT, CODE | {"user": 1}], "serving.1.user", "Did you mean users?"),
        ([CHAT, CODE | {"chip": "h900"}], "serving.1.chip", "h900"),
        ([CHAT | {"term": "5w"}, CODE], "serving.0.term", "5w"),
    ],
)
def test_a_refusal_names_the_workload_and_the_field(serving, field, words):
    with pytest.raises(InputError) as raised:
        nodehour.size({"serving": serving})
    assert raised.value.field == field
    assert words in raised.value.problem
