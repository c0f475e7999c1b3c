"""What every reader of text has in common."""

import tomllib

import pytest

from nodehour import InputError
from nodehour.catalog import grid, table
from nodehour.catalog.cells import kinds_of
from nodehour.catalog.letterhead import MAX_DRAWING_SECONDS, MAX_LOGO_BYTES
from nodehour.catalog.own_files import MAX_RATE_CARD_BYTES
from nodehour.catalog.paths import ROOT
from nodehour.catalog.rate_card.blocks import MAX_PRICE_ROWS
from nodehour.catalog.workbook import MAX_CELLS
from nodehour.evidence.benchmarks import MAX_BENCHMARK_BYTES
from nodehour.evidence.slmtrainbench.runs import MAX_DISTINCT
from nodehour.imports.request_log import MAX_LOG_BYTES
from nodehour.scenario import stored
from nodehour.ui.serving.request_log import MAX_UPLOADED_LOG_BYTES
from tools.readers import READERS

FILES = [name for name in READERS if name not in ("typed", "link", "logo png") and not name.startswith("sized")]
TABLES = [
    name
    for name in FILES
    if name not in ("scenario", "pins", "config", "api prices", "logo svg") and not name.endswith("json")
]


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


def test_predicting_again_keeps_nothing_more_in_memory():
    reader = READERS["predict serving"]
    reader.read(reader.sample(1))
    remembered = kinds_of.cache_info().currsize
    reader.read(reader.sample(1))
    assert kinds_of.cache_info().currsize == remembered


def test_an_slmtrainbench_file_of_too_many_gpus_is_refused():
    header, row = READERS["slmtrainbench"].sample(1).decode().splitlines()
    with pytest.raises(InputError, match="column gpu_name: got too many values"):
        READERS["slmtrainbench"].read("\n".join([header, *(f"{n}{row}" for n in range(101))]).encode())


def test_the_documented_limits_are_those_in_force():
    documented = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    for words in (
        f"or a CSV file | {stored.MAX_FILE_BYTES // 10**6} MB",
        f"or a CSV file | {table.MAX_BYTES // 10**6} MB",
        f"{stored.MAX_DEPTH} levels",
        f"{stored.MAX_LINK_CHARACTERS:,} characters",
        f"{table.MAX_ROWS:,} rows and {grid.MAX_COLUMNS} columns",
        f"among the first {grid.MAX_HEADER_ROW} rows",
        f"{MAX_BENCHMARK_BYTES // 10**6} MB and {table.MAX_ROWS:,} runs",
        f"price list | {MAX_RATE_CARD_BYTES // 10**6} MB, and {MAX_PRICE_ROWS:,} rows",
        f"{MAX_UPLOADED_LOG_BYTES // 10**6} MB on the page and {MAX_LOG_BYTES // 10**9} GB",
        f"{MAX_CELLS:,} cells",
        f"{MAX_DISTINCT} GPUs",
        f"A logo | {MAX_LOGO_BYTES // 10**6} MB",
        f"drawn within {MAX_DRAWING_SECONDS} s",
    ):
        assert words in documented


def test_the_server_takes_the_largest_upload_that_a_page_offers():
    most_mb = tomllib.loads((ROOT / ".streamlit/config.toml").read_text(encoding="utf-8"))["server"]["maxUploadSize"]
    assert most_mb * 10**6 >= max(MAX_UPLOADED_LOG_BYTES, MAX_BENCHMARK_BYTES, MAX_RATE_CARD_BYTES)
