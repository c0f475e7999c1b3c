import csv
import io

import pytest

import nodehour
from nodehour.export.csv_summary import summary_csv

DEAL = {
    "training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6},
    "serving": {"parameters": 70e9, "users": 9},
    "host": {},
}


def rows_of(summary):
    content = summary_csv(summary)
    assert content.startswith(b"\xef\xbb\xbf") and content.endswith(b"\r\n")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_every_line_is_one_row_after_the_customer_and_the_answer():
    summary = nodehour.size(DEAL | {"customer": 'Müller, "Süd" 株式会社'})
    rows = rows_of(summary)
    assert (rows[0]["Item"], rows[0]["Shown as"]) == ("Customer", 'Müller, "Süd" 株式会社')
    assert "An estimate is not a quote" in rows[1]["Shown as"]
    assert all(None not in (*row, *row.values()) for row in rows)
    keyed = [row for row in rows if row["Key"]]
    assert sorted(row["Key"] for row in keyed) == sorted(summary.lines)
    for row in keyed:
        line = summary.lines[row["Key"]]
        assert (row["Unit"], row["Formula"], row["Source"]) == (line.unit, line.formula, line.source)
        assert (
            row["Value"] == line.value
            if isinstance(line.value, str)
            else float(row["Value"]) == pytest.approx(line.value)
        )
    is_working = [row["Section"].endswith("working") for row in keyed]
    assert is_working == sorted(is_working)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " \t=1", "a;=1+1"])
def test_users_text_never_starts_a_formula(text):
    chip = {"id": "x", "name": text, "memory_gb": 80, "bandwidth_tb_s": 3, "bf16_tflops": 900}
    scenario = {"customer": text, "custom_chips": [chip], "custom_terms": [{"name": text, "hours": 9_000}]}
    summary = nodehour.size(scenario | {"training": DEAL["training"] | {"chip": "x", "terms": [text]}})
    cells = [part for row in rows_of(summary) for cell in row.values() for part in cell.split(";")]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert rows_of(summary)[0]["Shown as"].replace("'", "") == text.strip()
