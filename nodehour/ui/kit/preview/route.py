"""The address that a page asks for its answer with another value of an input."""

import json
from collections.abc import Iterator
from http import HTTPStatus

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from nodehour.ui.kit.preview.drawn import Parts, drawn_page_of
from nodehour.ui.kit.rerun_queue import is_busy, queued_if_idle

# Neither compression nor a proxy's buffer may hold the first line back.
_HEADERS = {"Cache-Control": "no-store", "Content-Encoding": "identity", "X-Accel-Buffering": "no"}
_JSON_LINES = "application/jsonl"
_BUSY = json.dumps({"busy": {}}) + "\n"
_MAX_BODY_BYTES = 4_096


class _Asked(BaseModel):
    """A slider and its stop, or another widget and its entry. They come in the body, which a proxy does not log."""

    slider: str = ""
    stop: str = ""
    widget: str = ""
    entry: str = ""


async def _preview(request: Request) -> Response:
    # In a header, the token stays out of logs, and another site cannot send it.
    page = drawn_page_of(request.headers.get("Nodehour-Tab", ""))
    if page is None:
        return Response(status_code=HTTPStatus.NOT_FOUND, headers=_HEADERS)
    try:
        asked = _Asked.model_validate_json(await request.body())
    except ValidationError:
        return Response(status_code=HTTPStatus.BAD_REQUEST, headers=_HEADERS)
    if is_busy():  # said here, it costs the crowded server no thread
        return Response(_BUSY, headers=_HEADERS, media_type=_JSON_LINES)
    stages = page.at(asked.slider, asked.stop) if asked.slider else page.after(asked.widget, asked.entry)
    return StreamingResponse(_lines(stages), headers=_HEADERS, media_type=_JSON_LINES)


def _lines(stages: Iterator[Parts]) -> Iterator[str]:
    """A line of JSON for each stage. A rerun may come between two stages, and then ends the preview."""
    while True:
        with queued_if_idle() as is_free:
            parts = next(stages, None) if is_free else None
        if parts is None:
            break
        yield json.dumps(parts, allow_nan=False) + "\n"
    if not is_free:
        yield _BUSY


# Streamlit does not put an app's own routes under server.baseUrlPath, so any prefix is taken.
PREVIEW_ROUTE = Route("/{prefix:path}_preview", _preview, methods=["POST"], max_body_size=_MAX_BODY_BYTES)
