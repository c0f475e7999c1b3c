from nodehour import Scenario
from nodehour.workload import WorkloadId, workloads_of

CHAT, CODE = {"name": "Chat", "parameters": "8B"}, {"name": "Code", "parameters": "30B"}


def test_a_workload_keeps_its_id_when_its_place_changes():
    before = workloads_of(Scenario(serving=[CHAT, CODE]))[WorkloadId("serving", "Code")]
    after = workloads_of(Scenario(serving=[CODE]))[WorkloadId("serving", "Code")]
    assert before.inputs == after.inputs
    assert (before.path, before.sheet_key) == ("serving.1", "Code/serving")
    assert (after.path, after.sheet_key) == ("serving", "serving")


def test_training_is_listed_first_and_a_workload_without_a_name_is_called_by_its_kind():
    scenario = Scenario(serving=[{"parameters": "8B"}, CODE], training={"parameters": "1B"})
    assert [workload.title for workload in workloads_of(scenario)] == ["Training", "Serving", "Code"]
