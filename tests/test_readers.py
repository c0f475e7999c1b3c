"""What every reader of text has in common."""

import pytest

from nodehour import InputError
from tools.readers import READERS

FILES = [name for name in READERS if name not in ("typed", "link", "logo png") and not name.startswith("sized")]
TABLES = [name for name in FILES if name not in ("scenario", "config", "serving json", "logo svg")]


@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_alike_however_windows_saved_it(name):
    reader = READERS[name]
    text = reader.sample(3).decode()
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252"):
        assert reader.read(text.replace("\n", "\r\n").encode(encoding)) == reader.read(text.encode())


@pytest.mark.parametrize("name", TABLES)
def test_a_title_capitals_blank_rows_and_a_total_change_nothing(name):
    reader = READERS[name]
    header, *rows = reader.sample(3).decode().splitlines()
    sheet = ["Runs and prices, Q1", "", header.upper().replace("_", " "), rows[0], ",,", *rows[1:], "Total,,12"]
    assert reader.read("\n".join(sheet).encode()) == reader.read(reader.sample(3))


def test_an_slmtrainbench_file_of_too_many_gpus_is_refused():
    header, row = READERS["slmtrainbench"].sample(1).decode().splitlines()
    with pytest.raises(InputError, match="column gpu_name: got too many values"):
        READERS["slmtrainbench"].read("\n".join([header, *(f"{n}{row}" for n in range(101))]).encode())
