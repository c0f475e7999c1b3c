"""Made-up requests with model-labelled readings. A list is a question, and what is not listed must not be proposed."""

import json
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodehour.catalog import builtin_catalog
from nodehour.errors import InputError
from nodehour.imports.pasted_request import MAX_CHARACTERS, read_request

TODAY = date(2026, 12, 1)
LLAMA = "meta-llama/Llama-3.3-70B-Instruct"
MARCH = [date(2027, 3, 1), date(2027, 3, 31)]
LETTER = """Hi Sam,

thanks for the call on 3 March. We are 850 employees
and want a chat assistant on gemma 3 27b.

Ana
+44 20 7946 0000"""
READINGS = {
    "70B chat for 2,000 staff, by March": {
        "goal": "serve",
        "parameters": 70e9,
        "preset": "chat",
        "staff": 2_000,
        "deadline": MARCH,
    },
    "We'd like to host Llama 3.3 70B on H200s for 300 concurrent users.": {
        "goal": "serve",
        "model": LLAMA,
        "chip": "h200",
        "users": 300,
    },
    "Need RAG over our policies for 12k employees. Qwen3-32B, FP8. It should feel instant.": {
        "goal": "serve",
        "preset": "rag",
        "staff": 12_000,
        "model": "Qwen/Qwen3-32B",
        "weights": "fp8",
        "response": "instant",
    },
    "Chatbot for 500 users": {"goal": "serve", "preset": "chat", "people": [("staff", 500), ("users", 500)]},
    "pretrain a 13B on 300B tokens in 6 weeks": {"goal": "train", "parameters": 13e9, "tokens": 300e9, "weeks": 6},
    "Train a 7 billion parameter model on 2 trillion tokens within three months, H100 preferred": {
        "goal": "train",
        "parameters": 7e9,
        "tokens": 2e12,
        "months": 3,
        "chip": "h100-sxm",
    },
    "QLoRA fine-tune of Llama 3.3 70B, 40 GB of text, 2 epochs, in two weeks": {
        "goal": "train",
        "method": "qlora",
        "model": LLAMA,
        "text_gb": 40,
        "epochs": 2,
        "weeks": 2,
    },
    "We already have 6 x L40S. How many people can use a 70B?": {
        "goal": "owned",
        "gpus": 6,
        "chip": "l40s",
        "parameters": 70e9,
    },
    "we own eight A100 40GB cards and want to serve gpt-oss-120b": {
        "goal": "owned",
        "gpus": 8,
        "chip": "a100-40",
        "model": "openai/gpt-oss-120b",
    },
    "Our budget is $60k. What can we train at $2.50/GPU-hour?": {
        "goal": "budget",
        "budget": ("USD", 60_000),
        "rate": ("USD", 2.5),
    },
    "What does $750,000 buy?": {"goal": "budget", "budget": ("USD", 750_000)},
    "Budget: EUR 250,000 for training a 8B model": {"goal": "budget", "budget": ("EUR", 250_000), "parameters": 8e9},
    "13B on 300B tokens, done by 15 February 2027, budget of £45,000": {
        "parameters": 13e9,
        "tokens": 300e9,
        "deadline": date(2027, 2, 15),
        "budget": ("GBP", 45_000),
    },
    "Inference for DeepSeek V3.1 at 40 requests per second on MI300X": {
        "goal": "serve",
        "model": "deepseek-ai/DeepSeek-V3.1",
        "requests_per_s": 40,
        "chip": "mi300x",
    },
    "serve deepseek-v3, 25 rps, TTFT under 800 ms and 30 tokens/s per user": {
        "goal": "serve",
        "model": "deepseek-ai/DeepSeek-V3",
        "requests_per_s": 25,
        "first_token_s": 0.8,
        "user_tokens_per_s": 30,
    },
    "Coding agent for 400 developers, go live by end of June": {
        "goal": "serve",
        "preset": "coding",
        "staff": 400,
        "deadline": date(2027, 6, 30),
    },
    "Code completion, 1,200 engineers": {"goal": "serve", "preset": "completion", "staff": 1_200},
    "Deploy Mixtral 8x7B; prompts of 8k tokens, 500 output tokens": {
        "goal": "serve",
        "model": "mistralai/Mixtral-8x7B-v0.1",
        "prompt_tokens": 8_000,
        "output_tokens": 500,
    },
    "Is an 8B or a 70B better for chat?": {"goal": "serve", "preset": "chat", "parameters": [8e9, 70e9]},
    "Quote H100 or B200 for inference": {"goal": "serve", "chip": ["h100-sxm", "b200"]},
    "Fine-tune a 70B with LoRA and then host it": {"goal": ["train", "serve"], "parameters": 70e9, "method": "lora"},
    "Serving only, no fine-tuning. Not H100s, please; we prefer B200.": {"goal": "serve", "chip": "b200"},
    "100-200 concurrent users on Qwen/Qwen3-8B": {"goal": "serve", "users": [100, 200], "model": "Qwen/Qwen3-8B"},
    "between 2 and 3 thousand employees": {"staff": [2_000, 3_000]},
    "Chat für 2.000 staff": {"goal": "serve", "preset": "chat", "staff": 2_000},
    "An assistant for 15 000 employees": {"staff": 15_000},
    LETTER: {"goal": "serve", "staff": 850, "preset": "chat", "model": "google/gemma-3-27b-it"},
    "Staff: 4,500\nConcurrent users: 120\nModel: Kimi K2.5\nGPU: 16x B300": {
        "goal": "serve",
        "staff": 4_500,
        "users": 120,
        "model": "moonshotai/Kimi-K2.5",
        "gpus": 16,
        "chip": "b300",
    },
    "Llama 3.1 70B for inference": {
        "goal": "serve",
        "model": ["meta-llama/Llama-3.1-70B-Instruct", "meta-llama/Meta-Llama-3.1-70B"],
    },
    "Falcon 180B, 64 GPUs, deadline 2027-05-01": {"parameters": 180e9, "gpus": 64, "deadline": date(2027, 5, 1)},
    "train on 1.5T tokens in 8 to 10 months": {"goal": "train", "tokens": 1.5e12, "months": [8, 10]},
    "2 servers with 8 H100 each": {"chip": "h100-sxm", "gpus": 16},
    "2 servers with 8 H100": {"chip": "h100-sxm"},
    "twenty-five concurrent users, or two hundred staff": {"goal": "serve", "users": 25, "staff": 200},
    "two hundred and fifty staff": {},
    "Qwen3-235B-A22B on an H100 NVL": {"model": "Qwen/Qwen3-235B-A22B", "chip": "h100-nvl"},
    "Fine-tuning on 8x H100 that we already own": {"goal": "train", "gpus": 8, "chip": "h100-sxm"},
    "done by 03/04/2027": {"deadline": [date(2027, 3, 4), date(2027, 4, 3)]},
    "4 nodes of 8xH200 to pretrain a 30B, starting in 3 weeks": {
        "goal": "train",
        "chip": "h200",
        "gpus": 32,
        "parameters": 30e9,
    },
    "Get back to me by 10 January. Go live by 1 May": {"deadline": date(2027, 5, 1)},
    "Please send a quote within 2 weeks for training a 7B model": {"goal": "train", "parameters": 7e9},
    "We pay $40k/month for 20B tokens. Can we host GLM-4.7?": {"goal": "serve", "model": "zai-org/GLM-4.7"},
    "We have 4 A100s (80GB) sitting idle": {"goal": "owned", "gpus": 4, "chip": "a100-80"},
    "In 2024 H100 prices fell": {"chip": "h100-sxm"},
    "Our existing chatbot uses an API. We want 8 L40S.": {"goal": "serve", "preset": "chat", "gpus": 8, "chip": "l40s"},
    "Qwen3 235B on 8 H20": {"model": "Qwen/Qwen3-235B-A22B", "gpus": 8, "chip": "h20"},
    "Llama 4 Scout, 1M tokens context": {"model": "meta-llama/Llama-4-Scout-17B-16E-Instruct"},
    "A budget of €1.200.000, at €2,10 per GPU hour": {"goal": "budget", "budget": ("EUR", 1.2e6), "rate": ("EUR", 2.1)},
    # Nothing here is an input.
    "DeepSeek-R1-Distill-Llama-70B, or Llama-3.3-70B-Instruct-AWQ": {},
    "3 teams of 50 developers; ISO 27001 staff": {},
    "a budget of $50-80k": {},
    "": {},
    "Thanks, let's have a chat next week.": {},
    "We are a $5B company with 30 offices, founded in 1998.": {},
    "Revenue was 13B last year, and we hold 2B documents.": {},
    "Please see invoice 70B-2291, room 4B, by the A10 motorway": {},
    "We use 30B tokens a month and it may grow": {},
    "Our budget is $20k per month": {},
    "The contract ran for 12 months and ended 6 weeks ago": {},
    "Staff training is on Friday; the host is Maria.": {},
    "Each card has 80 GB and the link is 400 Gb/s": {},
    "We don't need to train anything": {},
    "by 31 February 2027, with 0 staff": {},
}


def read(text):
    found = read_request(text, builtin_catalog(), TODAY)
    return {each.name: each.values[0] if each.is_certain else list(each.values) for each in found}


@pytest.mark.parametrize("text", READINGS)
def test_a_request_gives_its_inputs_and_no_others(text):
    assert read(text) == READINGS[text]


@pytest.mark.parametrize("line", (Path(__file__).parent / "pasted_requests.jsonl").read_text("utf-8").splitlines())
def test_a_request_as_buyers_write_it_gives_its_inputs_and_no_others(line):
    request = json.loads(line)
    assert json.loads(json.dumps(read(request["text"]), default=str)) == request["inputs"]


def test_each_input_comes_with_the_words_that_gave_it():
    found = read_request("70B chat for 2,000 Staff, by March", builtin_catalog(), TODAY)
    words = {each.name: each.words for each in found}
    assert (words["parameters"], words["staff"], words["deadline"]) == (("70B",), ("2,000 Staff",), ("by March",))


def test_typographic_spaces_and_hyphens_read_as_plain_ones():
    assert read("Qwen3\u201132B for 2\u202f000\u00a0staff") == read("Qwen3-32B for 2,000 staff") != {}


def test_a_text_that_is_too_long_is_refused():
    with pytest.raises(InputError, match="20,000"):
        read("x" * (MAX_CHARACTERS + 1))


@given(st.lists(st.sampled_from(" ".join(READINGS).split()) | st.text(max_size=4), max_size=12))
def test_any_mixture_of_words_is_read_and_quoted_from_the_text(words):
    text = " ".join(words)
    assert all(quote in text for each in read_request(text, builtin_catalog(), TODAY) for quote in each.words)
