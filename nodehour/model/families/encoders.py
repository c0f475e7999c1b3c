"""BERT and its kin, which serve as embedders, rerankers and classifiers. They keep no KV cache."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.config import MAX_CONTEXT, Config
from nodehour.model.families import parts
from nodehour.model.families.family import ModuleNames, family
from nodehour.model.feed_forward import FeedForward


def _bert(config: Config) -> Architecture:
    if config.flag("is_decoder"):
        raise config.error("is_decoder", "false: this family is read only as an encoder")
    hidden = parts.hidden_size(config)
    attention = replace(parts.attention(config, bias=True), source="uncached")
    network = FeedForward(width=config.size("intermediate_size"), gated=False, bias=True)
    layers = parts.layers(config, parts.windowed(config, attention, parts.never), network, norm_vectors=4)
    tables = config.size("max_position_embeddings", most=MAX_CONTEXT) + config.size("type_vocab_size", least=0)
    pooler = hidden * (hidden + 1)  # a classifier has a dense layer of the same size
    return replace(parts.architecture(config, layers, final_norm_vectors=2, extra=tables * hidden + pooler), labels=0)


def _roberta(config: Config) -> Architecture:
    # Its positions start two rows into the table.
    return replace(_bert(config), max_context=config.size("max_position_embeddings", least=3, most=MAX_CONTEXT) - 2)


_NAMES = ModuleNames(
    prefixes=("encoder.", "bert.encoder.", "roberta.encoder."),
    stack="layer",
    attention="attention",
    feed_forward="",
    renamed={
        "q_proj": "self.query",
        "k_proj": "self.key",
        "v_proj": "self.value",
        "o_proj": "output.dense",
        "up_proj": "intermediate.dense",
        "down_proj": "output.dense",
    },
)
_DEFAULTS = {"max_position_embeddings": 512, "type_vocab_size": 2}

FAMILIES = {
    "bert": family(_bert, _NAMES, **_DEFAULTS),
    **dict.fromkeys(("roberta", "xlm-roberta", "camembert"), family(_roberta, _NAMES, **_DEFAULTS)),
}
