"""A deal with something private in every place that can hold it."""

from tests.configs import LLAMA_8B

FOLDER = "/data/SECRET-client/llama"
# Every private word has SECRET in it, and every private figure 777.
PRIVATE = {
    "version": 1,
    "customer": "SECRET Bank",
    "training": {"parameters": 13e9, "tokens": 300e9, "weeks": 6},
    "serving": [
        {
            "config": LLAMA_8B | {"_name_or_path": FOLDER, "token": "hf_SECRET", "notes": {"for": "SECRET"}},
            "chip": "h200",
            "users": 400,
            "measured": {"tokens_per_s": 900, "chip": "h200", "gpus": 1, "users": 16, "model": FOLDER},
        },
        {
            "name": "Code",
            "parameters": 8e9,
            "chip": "h200",
            "users": 20,
            "measured": {"tokens_per_s": 90, "chip": "h200", "gpus": 1, "model": "SECRET/tuned"},
        },
    ],
    "host": {
        "discount": 0.777,
        "overrides": [
            {"row": "serving/server", "unit_price": 77_700, "description": "For SECRET"},
            {"row": "serving/drive", "quantity": 3, "discount": 0.777},
        ],
        "extra_rows": [{"description": "Fitting at SECRET", "quantity": 2, "unit_price": 777}],
    },
    "pricing": {
        "currency": "EUR",
        "rates": [
            {"chip": "h200", "per_gpu_hour": 2.777, "provider": "SECRET Cloud"},
            {"chip": "b200", "per_gpu_hour": 5.777, "provider": "SECRET Unused"},
        ],
        "purchases": [{"chip": "h200", "per_gpu": 37_770, "source": "SECRET quote"}],
        "budget": 777_000,
        "api_per_month": 7_770,
        "per_kwh": 0.777,
    },
    "custom_prices": [{"item": "dgx-b200", "unit_price": 777_001, "currency": "EUR"}],
    "proposal": {"reseller": "Northrack", "reference": "SECRET-1"},
}


def has_secrets(content):
    return "SECRET" in str(content) or "777" in str(content)
