"""Deals as sellers propose them."""

CHAT = {"model": "meta-llama/Llama-3.3-70B-Instruct", "chip": "h200", "staff": 2_000, "preset": "chat"}
CODE = {"name": "Code", "model": "Qwen/Qwen3-32B", "chip": "h200", "users": 200, "user_tokens_per_s": 30}
RUN = {"parameters": 13e9, "tokens": 300e9, "weeks": 6}
PRICES = {
    "rates": [{"chip": "h200", "per_gpu_hour": 3, "provider": "SupplierCo"}, {"chip": "h100-sxm", "per_gpu_hour": 2}],
    "purchases": [{"chip": "h200", "per_gpu": 40_000}, {"chip": "h100-sxm", "per_gpu": 30_000}],
}
ONE = {"customer": "Helix", "serving": CHAT, "host": {"server": "dgx-h200"}, "pricing": PRICES}
THREE = {**ONE, "training": RUN, "serving": [{**CHAT, "name": "Chat"}, CODE]}
