"""Request logs in the layouts of public traces and of gateways."""

import json
import random
from datetime import datetime, timedelta

import pytest

from nodehour import InputError
from nodehour.catalog.grid import NO_CHOICES, Choices
from nodehour.imports.request_log import read_request_log, survey_request_log
from tests.reference import SHARED, needs_shared
from tests.workbooks import xlsx

# The busiest minute starts at the second request, and holds three. It runs over midnight.
REQUESTS = [(0, 100, 10), (100, 1_200, 20), (130, 300, 30), (159, 400, 2_040), (200, 500, 50)]
START, EPOCH = datetime(2026, 3, 13, 23, 58), 1_773_446_280


def read(content, choices=NO_CHOICES):
    return read_request_log(content.encode() if isinstance(content, str) else content, "log", choices)


def table(header, row, requests=REQUESTS):
    def line(offset, prompt, output):
        at = START + timedelta(seconds=offset)
        return row.format(at=at, s=offset, ms=offset * 1_000, epoch=EPOCH + offset, i=prompt, o=output)

    return "\n".join([header, *(line(*request) for request in requests), ""])


AZURE = "TIMESTAMP,ContextTokens,GeneratedTokens"
MOONCAKE = '{{"timestamp": {ms}, "input_length": {i}, "output_length": {o}, "hash_ids": [1, 2]}}'
LOGS = {
    "Azure 2023": table(AZURE, "{at}.0000000,{i},{o}"),
    "Azure 2024": table(AZURE, "{at}.000000+00:00,{i},{o}"),
    "in any order": table(AZURE, "{at:%Y-%m-%dT%H:%M:%S}Z,{i},{o}", REQUESTS[::-1]),
    "Mooncake": table("# An hour of chat", MOONCAKE),
    "BurstGPT": table(
        "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type", "{s},GPT-4,{i},{o},1,API log"
    ),
    "Qwen": table("", '{{"chat_id": 1, "timestamp": {s}.25, "input_length": {i}, "output_length": {o}}}'),
    "Mooncake's headings over seconds": table("timestamp,input_length,output_length", "{s}.5,{i},{o}"),
    "epoch seconds": table("created,prompt_tokens,completion_tokens", "{epoch},{i}.0,{o}.0"),
    "epoch ms": table("ts\tinput_tokens\toutput_tokens\ttime_ms", "{epoch}000\t{i}\t{o}\t7"),
    "offsets with a unit": table("Offset (ms),ISL,OSL", "{ms},{i},{o}"),
    "American": table("Log of March\n\nTime,Tokens in,Tokens out", '{at:%m/%d/%Y %I:%M:%S %p},"{i:,}","{o:,}"')
    + "Total,1,1",
    "a column of dates": table("Date;Time;Input tokens;Output tokens", "{at:%d.%m.%Y};{at:%H:%M:%S};{i};{o}"),
    "nested": table("", '{{"created": {epoch}, "usage": {{"prompt_tokens": {i}, "completion_tokens": {o}}}}}'),
    "OpenRouter": table("created_at,tokens_prompt,tokens_completion,tokens_reasoning", "{at},{i},{o},5"),
    "Ollama": table("created_at,prompt_eval_count,prompt_eval_duration,eval_count", "{at},{i},7,{o}"),
    "Langfuse": table("", '{{"startTime": "{at}", "usage": {{"input": {i}, "output": {o}, "input_cost": 1}}}}'),
    "OpenTelemetry": table(
        "", '{{"start_time_unix_nano": {epoch}000000000, "llm": {{"token_count.prompt": {i}, "usage.output": {o}}}}}'
    ),
    "Kibana": table("@timestamp;input_tokens;output_tokens;requests", "{at:%b %d, %Y @ %H:%M:%S}.000;{i};{o};1"),
    "nginx": table("time_local,input_tokens,output_tokens", "{at:%d/%b/%Y:%H:%M:%S} +0000,{i},{o}"),
    "one JSON list": json.dumps(
        [{"time": EPOCH + s, "promptTokens": i, "outputTokens": o} for s, i, o in REQUESTS], indent=1
    ),
    "UTF-16": table("", MOONCAKE).encode("utf-16"),
    "workbook": xlsx({"Log": [AZURE.split(","), *([START + timedelta(seconds=s), i, o] for s, i, o in REQUESTS)]}),
}


@pytest.mark.parametrize("layout", LOGS)
def test_every_layout_gives_the_same_figures(layout):
    log = read(LOGS[layout]).log
    assert (log.requests, log.prompt_tokens, log.output_tokens, log.longest_context_tokens) == (5, 500, 430, 2_440)
    assert (log.mean_requests_per_s, log.peak_requests_per_s) == pytest.approx((5 / 200, 3 / 60))


@pytest.mark.parametrize(
    ("usage", "lengths"),
    [
        ("input_tokens cache_read_input_tokens cache_creation_input_tokens output_tokens", (1_110, 1)),
        ("inputTokenCount cacheReadInputTokenCount cacheWriteInputTokenCount outputTokenCount", (1_110, 1)),
        ("promptTokenCount cachedContentTokenCount candidatesTokenCount thoughtsTokenCount", (1_000, 11)),
        ("prompt_tokens cache_read_input_tokens completion_tokens reasoning_tokens", (1_000, 10)),
    ],
)
def test_tokens_are_added_only_where_a_vendor_counts_them_apart(usage, lengths):
    counts = dict(zip(usage.split(), (1_000, 100, 10, 1), strict=True))
    log = read("\n".join(json.dumps({"created": EPOCH + s, "usage": counts}) for s in (0, 9))).log
    assert (log.prompt_tokens, log.output_tokens) == lengths


@needs_shared
def test_the_sample_log():
    folder = SHARED / "samples/commercial"
    sample = next(each for each in json.loads((folder / "expected.json").read_text()) if each["kind"] == "requests")
    log = read((folder / sample["file"]).read_bytes()).log
    assert log.model_dump(include=set(sample["expected"])) == pytest.approx(sample["expected"], rel=1e-5)


def test_the_peak_is_that_of_a_count_over_every_minute():
    offsets = random.Random(1).sample(range(3_000), 400)
    busiest = max(sum(start <= each < start + 60 for each in offsets) for start in range(3_000))
    log = read(table(AZURE, "{at},{i},{o}", [(each, 1, 1) for each in offsets])).log
    assert log.peak_requests_per_s == pytest.approx(busiest / 60)


def test_a_large_log_is_streamed_and_its_days_are_folded():
    # For three days, a request every 6 s, and from 09:00 to 10:00 one more a second.
    offsets = [120 + day * 86_400 + each for day in range(3) for each in (*range(0, 86_400, 6), *range(32_400, 36_000))]
    content = (
        table(AZURE, "{at},{i},{o}", [(each, 10, 1) for each in offsets]).replace("\n", "\r\n").encode("utf-8-sig")
    )
    log, notes, _ = read(content)
    assert len(content) > 1e6 and (log.first_minute, log.step_minutes, notes) == (0, 30, ())
    assert [step.mean for step in log.day] == [0.167] * 18 + [1.17] * 2 + [0.167] * 28
    assert [step.peak for step in log.day] == [step.mean for step in log.day]


def test_a_log_of_under_a_minute_peaks_at_its_mean():
    log = read("time_s,isl,osl\n0,1,1\n10,1,1").log
    assert log.mean_requests_per_s == log.peak_requests_per_s == 0.2


def test_rows_without_counts_are_counted_and_unread_columns_named():
    log, notes, unread = read("time_s,user,isl,osl\n0,a,1,1\n5,b,,\n10,c,1,0")
    assert log.requests == 2 and "1 row with a blank" in notes[0] and "1 request with no output" in notes[1]
    assert unread == ("log: columns not read: 'user'",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table("timestamp,isl,osl", "{ms},{i},{o}"), "column timestamp: .*200,000 seconds or as many milliseconds"),
        (f"{AZURE}\n01/02/2026 10:00,1,1\n01/03/2026 10:00,1,1", "column TIMESTAMP: .*two readings"),
        (f"{AZURE}\n2026-01-01 10:00,1,1\nsoon,1,1", "row 3, column TIMESTAMP: got 'soon'"),
        (f"{AZURE}\n1.5,1,1\nnan,1,1", "row 3, column TIMESTAMP: got 'nan'"),
        (f"{AZURE}\n1.5,1,1\n2,-4,1", "row 3, column ContextTokens: got '-4'"),
        (f"{AZURE}\n1.5,1,many", "row 2, column GeneratedTokens: got 'many'"),
        (f"{AZURE}\n1.5,1,200,7", "row 2: got 4 cells"),
        (f"{AZURE}\n1.5,1,1\n1.5,1,1", "the same time"),
        (f"{AZURE}\n46095.25,1,1\n46095.5,1,1", "column TIMESTAMP: .*day numbers"),
        (f"{AZURE}\n1.5,1,1", "under two requests"),
        (table("", MOONCAKE) + '{"timestamp": 9', "row 7: this line is not one whole JSON object"),
        ("timestamp,total_tokens\n1,2", "no column holds the prompt_tokens"),
        ("time_s,num_model_requests,isl,osl\n0,500,9,9\n60,400,9,9", "num_model_requests: .*a sum of many"),
        ("", "empty file"),
    ],
    ids=range(14),
)
def test_a_fault_is_named_with_its_place(content, message):
    with pytest.raises(InputError, match=f"^log.*{message}"):
        read(content)


def test_columns_are_mapped_by_hand():
    content = table("wann,rein,raus", "{ms},{i},{o}").encode()
    assert [(each.heading, each.read_as) for each in survey_request_log(content, "log").columns][1] == ("rein", "")
    columns = {"wann": "timestamp in ms", "rein": "prompt_tokens", "raus": "output_tokens"}
    assert read(content, Choices(columns=columns)).log == read(LOGS["Mooncake"]).log
