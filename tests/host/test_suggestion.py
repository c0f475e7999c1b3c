import pytest

import nodehour

SERVING = {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "users": 100}


def first_server(**host):
    return nodehour.size({"serving": SERVING, "host": host}).bom.rows[0].item


@pytest.mark.parametrize("host", [{}, {"ram_gb": 2048}, {"ram_gb": 2199}, {"cores": 112}])
def test_stating_what_a_fixed_system_ships_with_keeps_it(host):
    assert first_server(**host) == "dgx-h200"


def test_stating_anything_else_takes_a_server_that_can_be_built_so():
    assert first_server(ram_gb=1024) != "dgx-h200"


def test_an_air_cooled_server_is_suggested_before_a_liquid_cooled_one_with_more_known_limits():
    assert nodehour.size({"serving": SERVING | {"chip": "mi355x"}, "host": {}}).bom.rows[0].item == "xe9785"
