"""A command as a program and its flags, and its text for a POSIX shell."""

import shlex
from collections.abc import Mapping
from typing import NamedTuple

Flags = Mapping[str, object]  # True stands for a flag with no value, False leaves it out, and a list gives several


class Command(NamedTuple):
    program: tuple[str, ...]
    flags: Flags
    written_first: tuple[str, str] | None = None  # the name and the one line of a file that a flag names
    environment: Mapping[str, str] = {}

    def with_flags(self, flags: Flags) -> "Command":
        return self._replace(flags={**self.flags, **flags})

    @property
    def words(self) -> list[str]:
        return [word for line in self._lines for word in line]

    def __str__(self) -> str:
        variables = "".join(f"{name}={shlex.quote(value)} " for name, value in self.environment.items())
        command = variables + " \\\n  ".join(map(shlex.join, self._lines))
        if self.written_first:
            name, line = map(shlex.quote, self.written_first)
            return f"echo {line} > {name}\n{command}"
        return command

    @property
    def _lines(self) -> list[list[str]]:
        given = ([flag, *_values(value)] for flag, value in self.flags.items() if value is not False)
        return [list(self.program), *given]


def _values(value: object) -> list[str]:
    return [] if value is True else list(map(str, value)) if isinstance(value, list) else [str(value)]
