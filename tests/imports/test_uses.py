"""Tables of uses, as requests for proposal have them."""

import pytest

import nodehour
from nodehour import InputError
from nodehour.catalog import builtin_catalog
from nodehour.catalog.grid import Choices
from nodehour.imports.uses.demand import DEMAND_COLUMNS
from nodehour.imports.uses.headings import UseColumns
from nodehour.imports.uses.models import model_cell, model_inputs
from nodehour.imports.uses.reader import read_uses, survey_uses, template
from nodehour.imports.uses.rows import cells_of, with_cells
from nodehour.text.spreadsheet import csv_bytes
from tests.workbooks import xlsx

LLAMA = "meta-llama/Llama-3.3-70B-Instruct"
HEADER = "#|Use case|Owner|No. of users|Queries per user per day|Documents / night|Avg. input length (tokens)"
ANNEX = [
    ["Annex C: AI use cases and volumes"],
    [],
    [*HEADER.split("|"), "Output tokens", "Operating hours", "Preferred LLM", "Response time SLA"],
    ["", "Retail banking"],
    [1, "Staff assistant", "HR", "12,000", 8, "", "2k", 350, "9-17", "Llama 3.3 70B", "<2 s"],
    [2, "KYC/AML", "Risk", "~400 users", 25, "", "8k", 600, "24x7", "llama-3.3-70b-instruct", "< 3 s, 30 tok/s, p95"],
    [3, "Call summaries", "Ops", "", "", "50,000", "4,000", 250, "10pm to 6am", "Llama 3.3 70B FP8", "n/a"],
    ["", "Total users", "", "12,400", "", "50,000"],
]
DAY = {"daily_active_share": 1, "model": LLAMA}
READING = [
    {"name": "Staff assistant", "staff": 12_000, "requests_per_person_per_day": 8, **DAY, "hours": "09:00-17:00"}
    | {"prompt_tokens": 2_000, "output_tokens": 350, "first_token_s": 2, "response": "comfortable"},
    {"name": "KYC-AML", "staff": 400, "requests_per_person_per_day": 25, **DAY, "hours": "00:00-24:00"}
    | {"prompt_tokens": 8_000, "output_tokens": 600, "first_token_s": 3, "user_tokens_per_s": 30, "percentile": "p95"},
    {"name": "Call summaries", "documents_per_night": 50_000, "model": LLAMA, "weights": "fp8"}
    | {"prompt_tokens": 4_000, "output_tokens": 250, "hours": "22:00-06:00"},
]


def read(content, **columns):
    content = content.encode() if isinstance(content, str) else content
    return read_uses(content, "uses.csv", Choices(None, columns), builtin_catalog())


def one_row(heading, cell, delimiter="|"):
    text = f"Name|Model|{heading}\nChat|Llama 3.3 70B|{cell}\n"
    if UseColumns.matches([heading], Choices())[0].field not in DEMAND_COLUMNS:  # a row needs a demand
        text = f"Name|Model|Users at once|{heading}\nChat|Llama 3.3 70B|5|{cell}\n"
    return read(text.replace("|", delimiter)).workloads()[0]


def test_an_annex_reads_alike_from_csv_and_from_a_workbook_with_a_cover_sheet():
    table = read(csv_bytes(["Northbank", *[""] * 10], ANNEX))
    assert table.workloads() == READING
    assert read(xlsx({"Cover": [["Name", "Northbank"]], "Annex C": ANNEX})).workloads() == READING
    assert [each.heading for each in table.columns if not each.read_as] == ["#", "Owner"]
    assert "Row 9: passed over as a total." in table.notes


def test_the_template_reads_with_nothing_left_over():
    table = read(template())
    assert len(table.workloads()) == 3
    assert all(each.read_as for each in table.columns)


@pytest.mark.parametrize(
    ("heading", "cell", "field", "value"),
    [
        ("Users", "2,000", "staff", 2_000),
        ("Headcount", "2 000+", "staff", 2_000),
        ("Requests/day", "20k", "requests_per_day", 20_000),
        ("Peak concurrent users", "up to 50", "users", 50),
        ("Peak QPS", "1.5", "requests_per_s", 1.5),
        ("Max context length", "32k tokens", "longest_context_tokens", 32_000),
        ("Response length", "812.5", "output_tokens", 812),
        ("TTFT (ms)", "800", "first_token_s", 0.8),
        ("P95 latency (s)", "≤ 2", "percentile", "p95"),
        ("Latency", "1,500 ms", "first_token_s", 1.5),
        ("Target", "Real-time", "response", "instant"),
        ("Tokens/s per user", "25", "user_tokens_per_s", 25),
        ("Service hours", "Mon-Fri 8am-6pm", "hours", "08:00-18:00"),
        ("High availability", "N+1", "redundancy", "server"),
        ("Type", "Chatbot", "preset", "chat"),
        ("GPU", "H200", "chip", "h200"),
    ],
)
def test_a_cell_under_its_heading(heading, cell, field, value):
    assert one_row(heading, cell)[field] == value


def test_a_point_groups_thousands_only_where_the_file_is_written_so():
    assert one_row("Users", "2.000", ";")["staff"] == 2_000
    with pytest.raises(InputError, match="two readings"):
        one_row("Input tokens", "812.345", ",")


@pytest.mark.parametrize(
    ("heading", "cell", "cause"),
    [
        ("Users", "500-1000", "row 2, column Users: got '500-1000'"),
        ("Input length", "2 pages", "read in tokens"),
        ("Input length (words)", "500", "only in tokens"),
        ("Requests per month", "500", "read per day"),
        ("Requests per day (000s)", "20", "scales its figures"),
        ("Calls per branch per day", "20", "in total or per person"),
        ("Concurrency %", "10", "as counts"),
        ("Peak users", "10", "people or users_at_once"),
        ("Latency per token (ms)", "50", "tokens per second"),
        ("Documents", "2M", "size of a library"),
        ("End-to-end latency", "10 s", "first token"),
        ("SLA", "99.9%", "column SLA"),
        ("Hours", "9-5", "before noon"),
        ("Hours", "2026-09-17", "made a date of it"),
        ("Requests per user per day", "5", "no people"),
    ],
)
def test_what_has_two_meanings_is_refused_by_name(heading, cell, cause):
    with pytest.raises(InputError, match=cause):
        one_row(heading, cell)


def test_requests_per_day_beside_people_wait_for_the_user():
    text = "Use case,Users,Requests per day,Model\nChat,200,50,Qwen3 32B\n"
    with pytest.raises(InputError, match=r"column Requests per day.*requests_per_person or requests_in_total"):
        read(text)
    assert [each.needs_a_choice for each in survey_uses(text.encode(), "", Choices()).columns].index(True) == 2
    for read_as, total in (("requests_per_person", 10_000), ("requests_in_total", 50)):
        (use,) = read(text, **{"Requests per day": read_as}).workloads()
        assert use["staff"] * use["daily_active_share"] * use["requests_per_person_per_day"] == total


def test_a_total_must_agree_with_the_people_and_their_requests():
    header = "Name,Users,Requests per user per day,Requests per day,Model\n"
    assert read(f"{header}Chat,200,5,1000,70B").workloads()[0]["requests_per_person_per_day"] == 5
    with pytest.raises(InputError, match="200 people × 5 is 1,000"):
        read(f"{header}Chat,200,5,9000,70B")


def test_a_model_that_is_in_doubt_is_asked_about_once():
    table = read("Name,Users,Model\nA,9,Llama 70B\nB,9,Llama 70B\nC,9,GPT-4 class\nD,9,TBD\nE,9,Llama 3.1 8B\n")
    assert table.models_to_choose == ["Llama 70B", "GPT-4 class", ""]
    with pytest.raises(InputError, match=r"row 2, column model: got 'Llama 70B', which may mean .*Llama 3\.3 70B"):
        table.workloads()
    chosen = table.workloads(dict.fromkeys(table.models_to_choose, LLAMA))
    assert [each["model"] for each in chosen] == [LLAMA] * 4 + ["meta-llama/Llama-3.1-8B-Instruct"]


def test_every_model_is_read_back_from_its_cell():
    catalog = builtin_catalog()
    assert [model_inputs(model_cell(id, catalog), catalog) for id in catalog.models] == [
        {"model": id} for id in catalog.models
    ]


def test_a_row_is_read_back_from_its_cells():
    catalog = builtin_catalog()
    for use in READING:
        assert with_cells({}, cells_of(use, catalog), catalog) == use | {"chip": "h100-sxm"}


def test_names_are_made_to_fit_and_a_hundred_rows_are_the_most():
    rows = ["Training,9,8B", *[f"{'x' * 50},9,8B"] * 99]
    names = [each["name"] for each in read("\n".join(["Name,Users,Model", *rows])).workloads()]
    assert names[:3] == ["Training 2", "x" * 40, "x" * 38 + " 2"]
    with pytest.raises(InputError, match="101 uses"):
        read("\n".join(["Name,Users,Model", *rows, rows[0]]))


def beside_chat(*rows):
    heading = "Use case,Type,Peak QPS,Documents per night,Hours of audio per day,Input tokens,Hours,Model"
    return read("\n".join([heading, "Minutes,Transcription summaries,2,,,,,Llama 3.1 8B", *rows]))


def test_rows_for_encoding_become_its_models():
    table = beside_chat(
        "Search,,4,,,50,,BAAI/bge-large-en-v1.5",
        "Index,Embedding,,28800,,500,22:00-06:00,BGE large",
        "Order,Reranking,2,,,,,0.6B",
        "Safety,,,,,,,Llama Guard 3 8B",
        "Calls,Speech to text,,,300,,09:00-15:00,",
    )
    assert [each["name"] for each in table.workloads()] == ["Minutes"]
    assert table.encoding == {
        "embedder": {"model": "BAAI/bge-large-en-v1.5", "items_per_s": 5, "tokens": 140},
        "reranker": {"parameters": 6e8, "items_per_s": 100},
        "guard": {"model": "meta-llama/Llama-Guard-3-8B"},
        "speech": {"model": "openai/whisper-large-v3", "audio_hours_per_day": 300, "within_hours": 6},
    }
    assert "Row 7: the speech model, openai/whisper-large-v3 (assumed), for 300 audio hours per day." in table.notes
    assert nodehour.size({"serving": table.workloads(), "encoding": table.encoding}).sheets["encoding"].gpus


@pytest.mark.parametrize(
    ("row", "why"),
    [
        ("Calls,Speech to text,3,,,,,", "audio hours per day"),
        ("Order,Reranker,3,,,,,Acme Rank 2", "not in the catalogue"),
        ("Mail,,3,,,,,all-MiniLM-L6-v2", "an earlier row names another"),
        ("Mail,,,,,,,bge-large-en-v1.5", "both state a demand"),
    ],
)
def test_a_row_for_encoding_that_gives_too_little_is_named_and_stops_nothing(row, why):
    table = beside_chat("Search,,4,,,,,bge-large-en-v1.5", row)
    assert table.encoding == {"embedder": {"model": "BAAI/bge-large-en-v1.5", "items_per_s": 4}}
    assert any(note.startswith("Row 4: left out") and why in note for note in table.notes)


@pytest.mark.parametrize("hours", ["lots", "-3"])
def test_bad_audio_hours_name_their_cell(hours):
    with pytest.raises(InputError, match=r"row 3.*Hours of audio per day"):
        beside_chat(f"Calls,ASR,,,{hours},,,")


def test_a_row_with_no_demand_adds_no_gpus():
    table = read("Use case,Users,Input tokens,Model\nChat,900,2000,70B\nIdea,TBD,2000,70B")
    assert [each["name"] for each in table.workloads()] == ["Chat"]
    assert "Row 3: left out until it has people, requests or documents to size." in table.notes
