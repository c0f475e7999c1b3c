"""The data set, the kept checkpoints and the write rate, worked out on paper."""

import pytest

from nodehour import size

RUN = {"parameters": 70e9, "tokens": 2e12, "gpus": 256}
CHECKPOINT_TB = 70e9 * 14 / 1e12  # BF16 weights, FP32 master weights and Adam's two moments


def storage_rows(summary):
    return [row.description for row in summary.bom.rows if row.description.startswith("Shared storage")]


def test_the_bill_has_the_data_set_the_checkpoints_and_the_rate_of_a_stated_interval():
    summary = size({"training": RUN | {"checkpoints_kept": 10, "site": {"checkpoint_minutes": 5}}, "host": {}})
    assert summary.lines["storage.total_tb"].value == pytest.approx(8 + 10 * CHECKPOINT_TB)
    assert summary.lines["storage.write_gb_per_s"].value == pytest.approx(980 / 15)
    (row,) = storage_rows(summary)
    assert "18 TB usable" in row and "66 GB/s write" in row


def test_a_stated_interval_never_beats_the_best_one():
    best = size({"training": RUN}).lines["cluster.effective_share"].value
    for minutes in (5, 600):
        assert (
            size({"training": RUN | {"site": {"checkpoint_minutes": minutes}}}).lines["cluster.effective_share"].value
            < best
        )


def test_text_is_stored_once_however_many_passes_read_it():
    lines = size({"training": {"parameters": 8e9, "text_gb": 500, "epochs": 3, "gpus": 8}}).lines
    assert lines["storage.dataset_tb"].value == pytest.approx(1)


def test_one_machine_is_billed_for_storage_only_where_its_drives_have_no_room():
    run = {"parameters": 8e9, "tokens": 1e8, "method": "lora", "gpus": 8}
    assert not storage_rows(size({"training": run, "host": {}}))
    assert "501 TB usable" in storage_rows(size({"training": run | {"dataset_tb": 500}, "host": {}}))[0]


def test_a_finished_run_keeps_only_its_last_checkpoint():
    lines = size({"training": [RUN, {"name": "SFT", "tokens": 1e10, "repeats": 3, "stage_gpus": 256}]}).lines
    assert lines["programme.dataset_tb"].value == pytest.approx(8.04)
    assert lines["programme.checkpoints_tb"].value == pytest.approx((1 + 3 + 4) * CHECKPOINT_TB)


def test_a_price_typed_for_the_storage_outlives_a_change_of_tokens():
    override = {"row": "management/storage/Shared storage, 15 GB/s read and 7 GB/s write", "unit_price": 9_000}
    for tokens in (2e12, 3e12):
        summary = size({"training": RUN | {"tokens": tokens}, "host": {"overrides": [override]}})
        assert [row.unit_price for row in summary.bom.rows if row.kind == "storage"] == [9_000]
