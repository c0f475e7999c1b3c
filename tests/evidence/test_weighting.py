import math
from statistics import median
from types import SimpleNamespace

import pytest

from nodehour.evidence.weighting import publisher_weights, weighted_quantile


def test_publishers_count_alike_and_so_do_their_set_ups():
    runs = [SimpleNamespace(publisher=who, set_up=(what,)) for who, what in ("Ax", "Ax", "Ax", "Ay", "Bx")]
    assert list(publisher_weights(runs)) == pytest.approx([1 / 12, 1 / 12, 1 / 12, 1 / 4, 1 / 2])


@pytest.mark.parametrize("values", [[3], [4, 1], [9, 1, 2], [5, 1, 2, 40], [1, 2, 3, math.inf, math.inf]])
def test_equal_weights_give_the_plain_median(values):
    assert weighted_quantile(values, [2] * len(values), 0.5) == pytest.approx(median(values))


def test_a_quantile_follows_the_weight_and_not_the_count():
    assert weighted_quantile([1] * 90 + [7] * 10, [1] * 90 + [81] * 10, 0.2) == 7
