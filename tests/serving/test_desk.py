import pytest

import nodehour

MEASURED = {"target_tokens_per_s": 2000, "measured": {"tokens_per_s": 400, "chip": "h200", "gpus": 2}}


def sized(**serving):
    return nodehour.size({"serving": {"parameters": 70e9} | serving})


@pytest.mark.parametrize(
    ("serving", "gpus_per_replica", "replicas", "nodes"),
    [
        ({"chip": "h200", **MEASURED}, 2, 5, 2),
        ({"chip": "mi300x", **MEASURED}, 1, 10, 2),  # 400 × 5.3 ÷ 9.6 = 221 tokens/s
        ({"chip": "b200", **MEASURED}, 2, 3, 1),  # 182 GB just misses 180
        ({"chip": "h100-sxm", **MEASURED}, 4, 4, 2),  # three round up to four
        ({"chip": "l40s", "weights": "fp8"}, 2, 8, 2),
        ({"chip": "a100-80", "weights": "int4", "headroom": 0.6}, 1, 16, 2),
        ({"parameters": 405e9}, 16, 1, 2),
        ({"parameters": 1e12}, 40, 1, 5),
        ({"parameters": 32e9, "headroom": 0.25}, 1, 16, 2),  # exactly 80 GB
    ],
)
def test_the_shape(serving, gpus_per_replica, replicas, nodes):
    lines = sized(**serving).lines
    got = [lines[f"serving_desk.{name}"].value for name in ("gpus_per_replica", "replicas", "nodes")]
    assert got == [gpus_per_replica, replicas, nodes]


def test_only_a_measurement_on_the_offered_chip_lifts_the_caveat():
    here, elsewhere = sized(chip="h200", **MEASURED), sized(chip="b200", **MEASURED)
    assert (here.states["serving"], here.lines["serving_desk.replica_tokens_per_s"].basis) == ("feasible", "measured")
    assert elsewhere.lines["serving_desk.replica_tokens_per_s"].basis == "to_confirm"
    assert "before any quote is final" in elsewhere.findings[0].fix


def test_with_no_measurement_it_is_a_starting_shape():
    summary = sized(target_tokens_per_s=2000)
    assert "not a sizing" in summary.sheets["serving"].answer
    assert (summary.states["serving"], summary.lines["serving_desk.replicas"].basis) == ("conditional", "to_confirm")


def test_serving_takes_a_term_of_the_users_own():
    serving = {"parameters": 70e9, "chip": "h200", "term": "2y", "start": "2027-01-01", **MEASURED}
    lines = nodehour.size({"serving": serving, "custom_terms": [{"name": "2y", "hours": 17_520}]}).lines
    assert (lines["serving.reserved_gpu_hours"].value, lines["serving.term_end"].value) == (175_200, "2028-12-31")
