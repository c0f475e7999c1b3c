"""Checked access to one object of a config.json. Every value that reaches a formula passes through here."""

from collections.abc import Mapping
from copy import copy
from typing import Any, TypeVar

from nodehour.errors import InputError, quoted

T = TypeVar("T")

# Far beyond any real model, yet small enough that nothing built from them is slow.
MAX_LAYERS = 1024
MAX_SIZE = 2**22
MAX_CONTEXT = 2**32
MAX_ENTRIES = 200_000


class Config:
    """One object of a config.json. An absent key takes the family's default; a null stays null, as in transformers."""

    def __init__(self, values: object, path: str) -> None:
        if not isinstance(values, dict):
            raise InputError(path, f"got {quoted(values)}; expected a JSON object")
        self._values: dict[Any, object] = values
        self._defaults: Mapping[str, object] = {}
        self._own_keys: Mapping[str, str] = {}
        self._asked: set[str] = set()  # both sets are shared with every copy
        self._passed_over: set[str] = set()
        self.path = path

    def with_defaults(self, **defaults: object) -> "Config":
        changed = copy(self)
        changed._defaults = {**self._defaults, **defaults}
        return changed

    def with_keys(self, own_keys: Mapping[str, str]) -> "Config":
        """The same object, for a family with its own names for some keys. `own_keys` maps the usual names to them."""
        changed = copy(self)
        changed._own_keys = own_keys
        return changed

    def get(self, key: str) -> object:
        own_key = self._own_keys.get(key, key)
        self._asked.add(own_key)
        return self._values.get(own_key, self._defaults.get(key))

    def pass_over(self, *keys: str) -> None:
        """This notes keys that are understood, and have no bearing on this model's size."""
        self._passed_over.update(keys)

    def read_keys(self) -> list[str]:
        """The stated keys that have been read so far, in alphabetical order."""
        return sorted(key for key in self._asked if self._values.get(key) is not None)

    def unread_keys(self) -> list[str]:
        """The keys that have been neither read nor passed over so far."""
        understood = self._asked | self._passed_over
        return [str(key) for key in self._values if key not in understood]

    def peek(self, key: str) -> object:
        """The value that the file states, without counting the key as read."""
        return self._values.get(key)

    def has(self, key: str) -> bool:
        return self.get(key) is not None

    def key_used(self, *keys: str) -> str:
        """The first of these keys that the file states, or the first of all if it states none."""
        self._asked.update(keys)
        return next((key for key in keys if self._values.get(key) is not None), keys[0])

    def error(self, key: str, accepted: str) -> InputError:
        given = f"got {quoted(self.get(key))}" if self.has(key) else "is missing"
        return InputError(f"{self.path}.{self._own_keys.get(key, key)}", f"{given}; expected {accepted}")

    def size(self, key: str, fallback: int | None = None, *, least: int = 1, most: int = MAX_SIZE) -> int:
        value = self.get(key) if self.has(key) else fallback
        if isinstance(value, float) and value.is_integer():  # some tools write 4096.0
            value = int(value)
        if not isinstance(value, int) or isinstance(value, bool) or not least <= value <= most:
            raise self.error(key, f"a whole number from {least} to {most:,}")
        return value

    def same_in_every_layer(self, key: str, *, most: int = MAX_SIZE) -> int:
        """A whole number that is stated once, or in a list that repeats it for each layer."""
        listed = self.items(key, int) if isinstance(self.get(key), list) else None
        if listed is not None and (len(set(listed)) != 1 or not 1 <= listed[0] <= most):
            raise self.error(key, f"the same whole number, from 1 to {most:,}, for every layer")
        return listed[0] if listed else self.size(key, most=most)

    def optional_size(self, key: str, *, most: int = MAX_SIZE) -> int | None:
        """A whole number, or None for null or zero, which configs both use for "off"."""
        return self.size(key, 0, least=0, most=most) or None

    def number(self, key: str, *, most: float) -> float:
        value = self.get(key)
        if not isinstance(value, int | float) or isinstance(value, bool) or not 0 < value <= most:
            raise self.error(key, f"a number above 0 and up to {most:,g}")
        return value

    def flag(self, key: str) -> bool:
        value = self.get(key)
        if value is not None and not isinstance(value, bool):
            raise self.error(key, "true or false")
        return bool(value)

    def text(self, key: str, fallback: str | None = None) -> str:
        value = self.get(key) if self.has(key) else fallback
        if not isinstance(value, str):
            raise self.error(key, "text")
        return value

    def model_type(self, fallback: str | None = None) -> str:
        return self.text("model_type", fallback).strip().lower()

    def choice(self, key: str, meanings: Mapping[str, T]) -> T:
        value = self.get(key)
        if not isinstance(value, str) or value not in meanings:
            raise self.error(key, f"one of {', '.join(meanings)}")
        return meanings[value]

    def child(self, key: str) -> "Config":
        if not self.has(key):
            raise self.error(key, "a JSON object")
        return Config(self.get(key), f"{self.path}.{key}")

    def children(self, key: str) -> dict[str, "Config"]:
        """The objects in a list, by index, or in an object, by key."""
        value = self.get(key)
        if not isinstance(value, list | dict) or len(value) > MAX_ENTRIES:
            raise self.error(key, f"up to {MAX_ENTRIES:,} JSON objects")
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if not all(isinstance(name, str) and name.isprintable() for name in value):
            raise self.error(key, "keys that are printable text")
        return {name: Config(item, f"{self.path}.{key}.{name[:80]}") for name, item in value.items()}

    def items(self, key: str, kind: type[T]) -> list[T]:
        """The list of text or of whole numbers under a key. It is empty if the key is absent."""
        value = self.get(key) if self.has(key) else []
        if not isinstance(value, list) or len(value) > MAX_ENTRIES or any(type(item) is not kind for item in value):
            raise self.error(key, f"a list of up to {MAX_ENTRIES:,} {'names' if kind is str else 'whole numbers'}")
        return value

    def names(self, key: str) -> list[str]:
        """All the text in a list of lists of it. It is empty if the key is absent."""
        groups = self.get(key) or []
        if not isinstance(groups, list) or not all(isinstance(group, list) for group in groups):
            raise self.error(key, "lists of names")
        return Config({key: [name for group in groups for name in group]}, self.path).items(key, str)

    def per_layer(self, key: str, layers: int | None, meanings: Mapping[Any, T]) -> list[T] | None:
        """The meaning of each layer's entry in a list or a string of letters; None if there is no such list."""
        value = self.get(key)
        if value is None or value == []:  # Llama 4 Scout writes [] for "the usual pattern"
            return None
        if not isinstance(value, list | str) or not (layers or 1) <= len(value) <= MAX_LAYERS:
            raise self.error(key, f"an entry for each of {layers or f'up to {MAX_LAYERS:,}'} layers")
        kinds = list(value[:layers])  # DeepSeek V4 lists its multi-token-prediction layer too
        for kind in kinds:
            if type(kind) not in (str, int) or kind not in meanings:
                known = ", ".join(map(str, meanings))
                raise InputError(f"{self.path}.{key}", f"got the unknown layer kind {quoted(kind)}; expected {known}")
        return [meanings[kind] for kind in kinds]
