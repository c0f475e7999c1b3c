"""Downloads from Hugging Face: into memory, within a time and a size limit, and only when a user asks.

Requests are anonymous: a server shared by many users must not lend them its token.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from http import HTTPStatus
from typing import TypeVar

from nodehour.errors import InputError

Result = TypeVar("Result")
_REFUSED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_HEADERS = {"User-Agent": "nodehour"}


@dataclass(frozen=True)
class Subject:
    """How messages speak of what is being fetched."""

    field: str
    name: str
    instead: str  # what the user can do when it cannot be had


@dataclass(frozen=True)
class Download:
    subject: Subject
    deadline: float

    def get(self, url: str, filename: str, max_bytes: int, *, optional: bool = False) -> bytes | None:
        """The file, or None if there is no such file, or if an `optional` one is refused.

        The size limit counts its bytes once decompressed.
        """
        from huggingface_hub import errors, get_session, hf_raise_for_status  # slow to import, and seldom needed

        name, instead, body = self.subject.name, self.subject.instead, bytearray()
        with get_session().stream("GET", url, headers=_HEADERS, timeout=self._seconds_left()) as response:
            try:
                hf_raise_for_status(response)
            except errors.HfHubHTTPError as error:
                status = response.status_code
                if status == HTTPStatus.NOT_FOUND or (optional and status in _REFUSED):
                    return None
                if isinstance(error, errors.GatedRepoError):
                    problem = f"{name} is gated: accept its terms on Hugging Face, then {instead}"
                elif isinstance(error, errors.RepositoryNotFoundError):  # an anonymous caller is not told which
                    problem = f"{name} was not found on Hugging Face, or is private; check the id"
                elif status == HTTPStatus.FORBIDDEN:
                    problem = f"access to {name} was refused: it may be gated or blocked here; {instead}"
                else:
                    problem = f"Hugging Face answered with status {status} for {name}; try again, or {instead}"
                raise InputError(self.subject.field, problem) from None
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > max_bytes:
                    problem = f"the {filename} of {name} is over the limit of {max_bytes / 1e6:g} MB"
                    raise InputError(self.subject.field, problem)
                self._seconds_left()
        return bytes(body)

    def _seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left


def download(subject: Subject, timeout_s: float, fetch: Callable[[Download], Result]) -> Result:
    """Run `fetch`, turning every way it can fail into an InputError. `timeout_s` limits the whole call."""
    deadline = time.monotonic() + timeout_s
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(fetch(Download(subject, deadline)))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's time-out covers neither a name look-up nor a reply that trickles in, so the caller waits apart.
    threading.Thread(target=work, name="nodehour-download", daemon=True).start()
    try:
        return outcome.result(timeout_s)
    except InputError:
        raise
    except Exception as error:  # the HTTP library, and so its errors, differ between huggingface_hub's versions
        if time.monotonic() >= deadline:
            problem = f"Hugging Face did not answer for {subject.name} within the time limit of {timeout_s:g} s"
        else:
            problem = f"Hugging Face cannot be reached for {subject.name}, so this server may be offline"
        raise InputError(subject.field, f"{problem}; {subject.instead}") from error
