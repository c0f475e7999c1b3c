"""What a family of models is: a function from its config to an `Architecture`, its defaults and its module names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from nodehour.model.architecture import Architecture
from nodehour.model.config import Config
from nodehour.model.layer import Layer
from nodehour.model.matrix import Matrix
from nodehour.model.recurrent import Recurrent


@dataclass(frozen=True, kw_only=True)
class ModuleNames:
    """What a checkpoint calls its modules. Only a quantisation's lists of targets and exclusions need this."""

    # Multimodal checkpoints put the language model under either of the last two.
    prefixes: tuple[str, ...] = ("model.", "model.language_model.", "language_model.model.")
    stack: str = "layers"
    attention: str = "self_attn"
    recurrent: str = "linear_attn"
    feed_forward: str = "mlp"
    experts: str = "mlp"
    shared: str = "mlp.shared_experts"
    renamed: Mapping[str, str] = field(default_factory=dict)

    def module(self, index: int, layer: Layer, matrix: Matrix) -> str:
        """The matrix's path after the prefix. The first expert stands for them all."""
        part, _, leaf = matrix.name.rpartition(".")
        if matrix.role == "attention":
            parent, leaf = self.recurrent if isinstance(layer.mixer, Recurrent) else self.attention, matrix.name
        elif part == "experts":
            parent = f"{self.experts}.experts.0"
        elif part == "shared":
            parent = self.shared
        else:
            parent = self.feed_forward if layer.feed_forward else self.experts
        leaf = self.renamed.get(matrix.name, self.renamed.get(leaf, leaf))
        return ".".join(filter(None, (self.stack, str(index), parent, leaf)))


@dataclass(frozen=True)
class Family:
    read: Callable[[Config], Architecture]
    defaults: Mapping[str, object]  # what transformers assumes for a key that a file leaves out
    module_names: ModuleNames = field(default_factory=ModuleNames)


def family(read: Callable[[Config], Architecture], names: ModuleNames | None = None, **defaults: object) -> Family:
    return Family(read, defaults, names or ModuleNames())


MIXTRAL_NAMES = ModuleNames(
    experts="block_sparse_moe",
    shared="block_sparse_moe.shared_experts",
    renamed={"experts.gate_proj": "w1", "experts.down_proj": "w2", "experts.up_proj": "w3"},
)
