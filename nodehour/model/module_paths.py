"""Which modules a checkpoint's list of names, globs and `re:` patterns picks out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from nodehour.model.bounded_regex import Matcher, UnsupportedPatternError

# Where the stack of layers hangs. Lists and checkpoints disagree about it, so names are compared without it.
_PREFIX = re.compile(r"(?:(?:model|language_model|backbone|transformer|gpt_neox|decoder)(?:\.|$|(?=\*))){0,4}")
_GLOB_PIECE = re.compile(r"\[[^\[\]]{1,80}\]|.", re.DOTALL)


class ModulePaths:
    """A model's module paths, such as "layers.3.mlp.up_proj", and the prefixes that they may go by."""

    def __init__(self, paths: Sequence[str], prefixes: Sequence[str]) -> None:
        self._paths = paths
        self._prefixes = prefixes
        self.unread: list[str] = []  # the patterns that could not be applied

    def select(self, entries: Iterable[str]) -> set[int]:
        """The indices of the paths that any entry names."""
        chosen: set[int] = set()
        names, beginnings = set(), set()
        for entry in dict.fromkeys(filter(None, entries)):
            if entry.startswith("re:"):
                chosen |= self._matching(entry, entry.removeprefix("re:"))
            elif any(sign in entry.removesuffix("*") for sign in "*?["):
                # gpt-oss writes "model.layers.*.self_attn" for everything beneath that.
                chosen |= self._matching(entry, _glob_as_regex(entry) + r"(\.|$)")
            elif (name := _PREFIX.sub("", entry, count=1)).endswith("*") or not name:
                beginnings.add(name.removesuffix("*"))
            else:
                names.add(name.strip("."))
        for name in names:
            chosen.update(self._by_name.get(name, ()))
        lengths = {len(beginning) for beginning in beginnings if len(beginning) <= self._longest}
        if lengths:
            chosen.update(i for i, path in enumerate(self._paths) if any(path[:n] in beginnings for n in lengths))
        return chosen

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._paths), default=0)

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        """The indices of the paths that hold each name. Parts match whole: MiniMax-M2's "gate" is not gate_proj."""
        found = defaultdict(list)
        for index, path in enumerate(self._paths):
            pieces = path.split(".")
            for start in range(len(pieces)):
                for end in range(start + 1, len(pieces) + 1):
                    found[".".join(pieces[start:end])].append(index)
        return found

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher([prefix + path for prefix in ("", *self._prefixes) for path in self._paths])

    def _matching(self, entry: str, pattern: str) -> set[int]:
        try:
            return {index % len(self._paths) for index in self._matcher.matching(pattern)}
        except UnsupportedPatternError:
            self.unread.append(entry)
            return set()


def _glob_as_regex(glob: str) -> str:
    def translated(match: re.Match[str]) -> str:
        piece = match.group()
        return piece.replace("[!", "[^") if len(piece) > 1 else {"*": ".*", "?": "."}.get(piece, re.escape(piece))

    return _GLOB_PIECE.sub(translated, glob[:4000])  # longer than the matcher takes in any case
