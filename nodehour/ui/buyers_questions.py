"""Questions as buyers put them, each set up as a deal that opens with one click."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nodehour.catalog import builtin_catalog
from nodehour.catalog.api_prices import listed_apis
from nodehour.catalog.list_prices import list_prices
from nodehour.cost.prices import prices_for

_LLAMA = "meta-llama/Llama-3.1-70B-Instruct"
_RENTS = (("h200", "Hyperstack"), ("b200", "Hyperstack"), ("gb200", "CoreWeave"), ("mi300x", "Crusoe"))


@dataclass(frozen=True)
class BuyersQuestion:
    title: str
    asked: str
    hint: str  # where to look next, and what was assumed beyond the question
    page: str
    scenario: dict[str, Any]
    tabs: Mapping[str, str] = field(default_factory=dict)  # the one to open, by the key of its row


def _listed(chip: str, provider: str) -> dict[str, Any]:
    rate = next(
        each for each in list_prices() if (each.chip, each.provider) == (chip, provider) and each.kind != "spot"
    )
    return rate.model_dump(mode="json", exclude_none=True)


def _bank() -> dict[str, Any]:
    model, chip, server = "meta-llama/Llama-3.3-70B-Instruct", "h200", "sr680a-v3"
    catalog, api = builtin_catalog(), f"DeepInfra {model}"
    public = next(each for each in catalog.reference_prices if (each.server, each.chip) == (server, chip))
    uses = (
        {"name": "Staff chat", "preset": "chat", "staff": 12_000, "usage": "heavy"},
        {"name": "Policy search", "preset": "rag", "staff": 12_000, "usage": "heavy"},
        {"name": "Loan review", "preset": "batch", "documents_per_night": 50_000},
    )
    return {
        "serving": [{**use, "model": model, "chip": chip, "weights": "fp8"} for use in uses],
        "share_replicas": True,
        "sites": {"locations": [{"name": "Site A"}, {"name": "Site B"}]},
        "host": {"server": server, "software": ["nvaie"]},
        "pricing": {
            "years": 5,
            "adoption": [0.25, 0.6, 1],
            "employees": 12_000,
            "purchases": [prices_for(None, "USD", catalog).share_of_server(public).model_dump(mode="json")],
            "rates": [_listed(chip, "Crusoe")],
            "api_name": api,
            **{f"api_per_million_{way}": usd for way, usd in listed_apis()[api].by_way.items() if usd},
        },
    }


def buyers_questions() -> list[BuyersQuestion]:
    return [
        BuyersQuestion(
            "Are 24 GPUs enough?",
            "13B on 300B tokens; start 4 to 15 January; done by 15 February; USD 60,000 at 2.50 per GPU-hour. "
            "Are 24 GPUs enough?",
            "The “What if” tab gives the last start and the utilisation that would make 24 do.",
            "deal",
            {
                "training": {
                    "parameters": 13e9,
                    "tokens": 300e9,
                    "earliest_start": "2027-01-04",
                    "latest_start": "2027-01-15",
                    "deadline": "2027-02-15",
                    "gpus": 24,
                },
                "pricing": {"budget": 60_000, "rates": [{"chip": "h100-sxm", "per_gpu_hour": 2.5}]},
            },
        ),
        BuyersQuestion(
            "A tender in FLOPs",
            "A tender for 3.133e25 dense BF16 FLOPs at peak, in 8 to 10 months. How many H100s, or B200s?",
            "Change the chip, or read the chart of chips.",
            "training",
            {
                "training": {"flops": 3.133e25, "flops_basis": "peak", "months": 10, "shortest_months": 8},
                "custom_terms": [{"name": "8-month", "hours": 5_840}, {"name": "10-month", "hours": 7_300}],
            },
        ),
        BuyersQuestion(
            "Chat for 2,000 staff",
            "2,000 staff, chat over their documents on a 70B, and it should feel instant.",
            "The chip and FP8 are a first guess; the Deal page searches the others.",
            "serving",
            {
                "serving": {
                    "model": _LLAMA,
                    "chip": "b200",
                    "weights": "fp8",
                    "staff": 2_000,
                    "preset": "rag",
                    "response": "instant",
                }
            },
        ),
        BuyersQuestion(
            "Long contracts on one card",
            "Five users with 128k-token contracts on a 70B at 8 bits. Will one card do?",
            "The table of chips, below, tries one of each card.",
            "serving",
            {
                "serving": {
                    "model": _LLAMA,
                    "chip": "h200",
                    "weights": "fp8",
                    "users": 5,
                    "prompt_tokens": 128_000,
                    "output_tokens": 1_000,
                    "gpus": 1,
                }
            },
        ),
        BuyersQuestion(
            "Six L40S already owned",
            "Six L40S already owned. How many people can use a 70B? And DeepSeek-V3?",
            "Pick DeepSeek-V3 as the model for the second answer. Users are people waiting at the same moment.",
            "serving",
            {"serving": {"model": _LLAMA, "chip": "l40s", "gpus": 6, "preset": "chat", "response": "any"}},
        ),
        BuyersQuestion(
            "Fine-tune, then host",
            "40 GB of text, two passes over a 70B in two weeks, LoRA or full; then host it.",
            "The 100 users are a guess. The Host page has the machines, and the Deal page the whole order.",
            "training",
            {
                "training": {"model": _LLAMA, "text_gb": 40, "epochs": 2, "method": "lora", "weeks": 2},
                "serving": {"model": _LLAMA, "users": 100, "preset": "chat"},
                "host": {},
            },
        ),
        BuyersQuestion(
            "Pre-train, SFT and RL",
            "A 30B expert model: pre-train it on 4T tokens, then SFT and RL, in three months from 1 February. "
            "What do we commit to?",
            "The stages' sizes, Megatron and the price are guesses. The PDF's first page is the answer.",
            "training",
            {
                "training": [
                    {
                        "name": "Pre-training",
                        "model": "Qwen/Qwen3-30B-A3B",
                        "tokens": 4e12,
                        "stack": "megatron",
                        "gap_days": 3,
                        "earliest_start": "2027-02-01",
                        "months": 3,
                    },
                    {
                        "name": "SFT",
                        "tokens": 5e9,
                        "sequence_length": 8_192,
                        "stack": "megatron",
                        "repeats": 4,
                        "gap_days": 2,
                    },
                    {
                        "name": "RL",
                        "objective": "grpo",
                        "stack": "megatron",
                        "rl": {"steps": 800, "prompts": 256, "rollouts": 16, "reply_tokens": 2_048},
                    },
                ],
                "pricing": {"rates": [{"chip": "h100-sxm", "per_gpu_hour": 2.5}]},
            },
        ),
        BuyersQuestion(
            "Rent, or stay on an API?",
            "USD 42,000 per month on an API for 30B tokens in and 3B out. Is renting cheaper?",
            "The 70B model at FP8, its speed and the public price are guesses. The Cost tab draws the break-even.",
            "deal",
            {
                "serving": {
                    "model": _LLAMA,
                    "chip": "h200",
                    "weights": "fp8",
                    "input_tokens_per_month": 30e9,
                    "output_tokens_per_month": 3e9,
                    "response": "comfortable",
                },
                "pricing": {"api_per_month": 42_000, "rates": [_listed("h200", "Crusoe")]},
            },
        ),
        BuyersQuestion(
            "Sell DeepSeek's tokens",
            "We would sell DeepSeek-R1: 100B tokens in and 25B out per day, 56% of the input cached, at USD 0.55, "
            "0.14 cached and 2.19 per million. Which chip makes money?",
            "The lengths, the speed and the public rents are guesses. Try NVFP4 weights, or fewer techniques.",
            "serving",
            {
                "serving": {
                    "model": "deepseek-ai/DeepSeek-R1",
                    "chip": "b200",
                    "input_tokens_per_day": 100e9,
                    "output_tokens_per_day": 25e9,
                    "output_tokens": 1_000,
                    "cache_hit_rate": 0.56,
                    "peak_factor": 1.5,
                    "response": "comfortable",
                    "techniques": ["expert_parallel", "disaggregation", "speculation"],
                    "engine": {"name": "sglang", "kv_cache": "fp8"},
                },
                "pricing": {
                    "sell_per_million_in": 0.55,
                    "sell_per_million_cached": 0.14,
                    "sell_per_million_out": 2.19,
                    "rates": [_listed(*each) for each in _RENTS],
                },
            },
        ),
        BuyersQuestion(
            "Two servers in 8 kW racks",
            "Two 8-GPU H100 servers with licences and part numbers, in racks limited to 8 kW.",
            "The model and the server are guesses.",
            "host",
            {
                "serving": {"model": _LLAMA, "chip": "h100-sxm", "gpus": 16, "preset": "chat"},
                "host": {
                    "server": "sr685a-v3",
                    "machines": 2,
                    "gpus_per_machine": 8,
                    "software": ["nvaie"],
                    "rack_kw": 8,
                },
            },
            {"host panel": "Bill of materials"},
        ),
        BuyersQuestion(
            "A bank at two sites",
            "A bank with 12,000 staff wants chat, policy search and 50,000 loan files reviewed per night, at two "
            "sites. What does it cost over five years?",
            "The model, the heavy use and its growth are guesses, and the prices are public lists. The proposal has "
            "the whole answer.",
            "deal",
            _bank(),
            {"deal topic": "Total cost"},
        ),
    ]
