"""The half of a layer that works on each token alone: a dense network, routed experts, or both."""

from dataclasses import dataclass, replace

from nodehour.model.matrix import Matrix


@dataclass(frozen=True, kw_only=True)
class FeedForward:
    """A dense network. It has three matrices when gated, and two when plain."""

    width: int
    gated: bool = True
    bias: bool = False

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        widening = ("gate_proj", "up_proj") if self.gated else ("up_proj",)
        return (
            *(Matrix(name, "feed_forward", hidden_size, self.width, self.bias) for name in widening),
            Matrix("down_proj", "feed_forward", self.width, hidden_size, self.bias),
        )


@dataclass(frozen=True, kw_only=True)
class Experts:
    """A mixture of experts. A token passes through `active` of the `count` networks, and every shared one."""

    count: int
    active: int
    width: int
    gated: bool = True
    bias: bool = False
    router_bias: bool = False
    shared_width: int = 0  # of all shared experts together
    shared_gate: bool = False  # Qwen scales its shared expert by a learnt gate
    latent_size: int | None = None  # Nemotron 3 Super's routed experts work on a narrower vector than the model's

    def matrices(self, hidden_size: int) -> tuple[Matrix, ...]:
        found = [Matrix("router", "router", hidden_size, self.count, self.router_bias, max_shards=1)]
        found += [
            replace(matrix, name=f"experts.{matrix.name}", role="experts", count=self.count, active_count=self.active)
            for matrix in self._network(self.width, self.latent_size or hidden_size)
        ]
        if self.shared_width:
            shared = self._network(self.shared_width, hidden_size)
            found += [replace(matrix, name=f"shared.{matrix.name}") for matrix in shared]
        if self.shared_gate:
            found.append(Matrix("shared_gate", "router", hidden_size, 1, max_shards=1))
        if self.latent_size:
            found.append(Matrix("latent_down", "feed_forward", hidden_size, self.latent_size, max_shards=1))
            found.append(Matrix("latent_up", "feed_forward", self.latent_size, hidden_size, max_shards=1))
        return tuple(found)

    def _network(self, width: int, inputs: int) -> tuple[Matrix, ...]:
        return FeedForward(width=width, gated=self.gated, bias=self.bias).matrices(inputs)
