"""What a checkpoint puts after its last layer: a language head, a few scores, or nothing."""

from dataclasses import replace

from nodehour.model.architecture import Architecture
from nodehour.model.config import Config

# The endings of class names, which vLLM also goes by. ChatGLMModel is a chat model despite its name.
_GENERATING = ("LMHeadModel", "ChatModel", "ChatGLMModel")
_CLASSIFYING = ("Classification", "ClassificationModel")
_REWARDING = ("RewardModel", "ForRewardModeling")
_EMBEDDING = ("Model", "ForTextEncoding")


def class_name(config: Config) -> str:
    """The model's class in transformers, or "" if the config names none."""
    names = config.get("architectures")
    return names[0] if names and isinstance(names, list) and isinstance(names[0], str) else ""


def with_head(model: Architecture, config: Config) -> Architecture:
    """The model with the head that its class has: an embedder has none, and a classifier a row for each label."""
    name = class_name(config)
    if name.endswith(_CLASSIFYING):
        labels = _label_count(config, 2)
        biases = 0 if model.generates else labels  # only the encoders' classifiers have them
        return replace(model, labels=labels, extra_parameters=model.extra_parameters + biases)
    if name.endswith(_REWARDING):
        return replace(model, labels=_label_count(config, 1))
    if name.endswith(_EMBEDDING) and not name.endswith(_GENERATING):
        return replace(model, labels=0)
    return model


def _label_count(config: Config, fallback: int) -> int:
    labels = config.get("id2label")
    return len(labels) if labels and isinstance(labels, dict) else config.size("num_labels", fallback)
