"""Seeded whole scenarios of the sizes that people ask for, many of them with an input that falls short."""

import math
import random

from nodehour.catalog import builtin_catalog

CATALOG = builtin_catalog()
CHIPS = ("h100-sxm", "h100-sxm", "h200", "h200", "b200", "l40s", "gb200", "mi300x", "a100-80-pcie")
MODELS = (
    "meta-llama/Llama-3.1-8B-Instruct",
    "meta-llama/Llama-3.1-70B-Instruct",
    "Qwen/Qwen3-30B-A3B",
    "deepseek-ai/DeepSeek-V3",
)


class Dice(random.Random):
    def spread(self, low, high):
        """A whole number, evenly over the decades."""
        return round(math.exp(self.uniform(math.log(low), math.log(high))))

    def some(self, chance, **fields):
        return {name: value for name, value in fields.items() if self.random() < chance}

    def workload(self):
        model = self.choice([{"model": self.choice(MODELS)}, {"parameters": self.spread(1e9, 3e11)}])
        return {**model, "chip": self.choice(CHIPS)}

    def training(self):
        stated = self.some(0.2, gpus=8 * self.spread(1, 128), sequence_length=self.choice((2_048, 32_768)))
        return {**self.workload(), "tokens": self.spread(1e9, 2e12), "weeks": self.spread(2, 26), **stated}

    def serving(self):
        stated = self.some(
            0.15,
            prompt_tokens=self.spread(200, 60_000),
            user_tokens_per_s=self.spread(5, 150),
            redundancy=self.choice(("replica", "server")),
            engine={"tp": self.choice((1, 2, 4, 8))},
            **self.choice([{"replicas": self.spread(1, 8)}, {"gpus": self.choice((1, 4, 8, 16))}]),
        )
        return {**self.workload(), "users": self.spread(5, 3_000), **stated}

    def use(self):
        most = {"staff": 30_000, "users": 300, "requests_per_day": 500_000, "documents_per_night": 300_000}
        unit = self.choice(list(most))
        kind = "batch" if unit == "documents_per_night" else self.choice(("chat", "rag", "completion"))
        stated = self.some(
            0.2,
            hours=self.choice(("09:00-11:00", "22:00-04:00", "24x7")),
            percentile="p95",
            prompt_tokens=self.spread(200, 20_000),
            output_tokens=self.spread(20, 2_000),
            redundancy=self.choice(("replica", "server")),
        )
        return {unit: self.spread(2, most[unit]), "preset": kind, **stated}

    def machines(self):
        return self.some(
            0.17,
            server=self.choice(list(CATALOG.servers)),
            machines=self.spread(1, 16),
            gpus_per_machine=self.choice((1, 2, 4, 8, 10)),
            ram_gb=self.spread(64, 8_192),
            cores=self.spread(8, 400),
            storage_gb=self.spread(50, 50_000),
        )

    def site(self):
        return self.some(
            0.15,
            rack_kw=self.spread(2, 130),
            rack_units=self.spread(4, 48),
            port_gbps=self.choice((0.001, 1)),
            startup_limit_s=self.spread(50, 300),
            tokeniser_tokens_per_s=self.spread(1e3, 1e6),
            queued_kv=True,
        ) | self.some(0.35, software=self.sample(list(CATALOG.software), self.randint(1, 3)))

    def sites(self):
        names = ("North", "South", "West")[: self.choice((2, 2, 3))]
        locations = [{"name": name, **self.some(0.4, rack_kw=self.spread(8, 130))} for name in names]
        stated = self.some(0.5, mode="standby", surviving_share=self.choice((0.3, 0.6)), jobs_at=names[-1])
        return {"locations": locations, **stated}

    def pricing(self):
        rates = [
            {"chip": chip, "per_gpu_hour": self.randint(1, 6), **self.some(0.2, term=self.choice(("3m", "1y")))}
            for chip in sorted(set(CHIPS))
        ]
        purchases = [{"chip": chip, "per_gpu": 30_000} for chip in sorted(set(CHIPS))]
        return {"rates": rates, **self.some(0.5, budget=self.spread(2e4, 2e7), purchases=purchases)}


def estate_at_random(seed):
    """Uses that may share replicas, with batch work, encoding, sites, spares, techniques, growth and budgets."""
    dice = Dice(seed)
    models, common = dice.sample(MODELS[:3], 2), {"chip": dice.choice(("h100-sxm", "h200", "b200", "l40s"))}
    techniques = [dice.choice(("speculation", "disaggregation", "expert_parallel"))]
    common |= dice.some(0.2, redundancy=dice.choice(("replica", "server")), techniques=techniques, weights="fp8")
    uses = [
        {"name": f"Use {place}", "model": models[dice.random() < 0.25], **common, **dice.use()}
        for place in range(dice.randint(2, 7))
    ]
    encoding = {"embedder": {"parameters": "0.6B"}, **dice.some(0.5, guard={"parameters": "1B"})}
    pricing = dice.pricing() | dice.some(0.4, years=3)
    more = dice.some(0.5, share_machines=True, host={}, pricing=pricing)
    return {"serving": uses, "share_replicas": True, **more, **dice.some(0.3, sites=dice.sites(), encoding=encoding)}


def deal_at_several_sites(seed):
    """Stated hardware is tripled, since it is dealt among up to three sites."""
    deal, dice = deal_at_random(seed), Dice(-seed)
    servings = deal.get("serving", [])
    for serving in servings if isinstance(servings, list) else [servings]:
        serving |= {name: 3 * serving[name] for name in ("gpus", "replicas") if name in serving}
    return {**deal, "sites": dice.sites(), **dice.some(0.4, share_replicas=True)}


def deal_at_random(seed):
    dice, deal = Dice(seed), {}
    served = dice.choice((0, 1, 1, 1, 2, 3))
    if not served or dice.random() < 0.3:
        deal["training"] = dice.training()
    names = ("Code", "Mail")[: max(0, served - 1)]
    if served:
        first = dice.serving()
        further = [{**dice.serving(), **dice.some(0.6, chip=first["chip"]), "name": name} for name in names]
        deal |= {"serving": [first, *further], **dice.some(0.5, share_machines=True)} if names else {"serving": first}
    if dice.random() < 0.75:
        deal["host"] = dice.machines() | dice.site()
        if served and "training" in deal:
            deal["host"]["training"] = dice.machines()
        if entries := [{"name": name, **machines} for name in names if (machines := dice.machines())]:
            deal["host"]["workloads"] = entries
    return deal | dice.some(0.4, pricing=dice.pricing())
