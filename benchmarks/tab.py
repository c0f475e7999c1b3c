"""A browser tab with no browser: it speaks Streamlit's websocket protocol, and keeps all that it was sent."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import urljoin
from urllib.request import Request

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.Common_pb2 import FileURLsRequest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

from benchmarks.servers import unproxied

_PATIENCE_S = 60


class Tab:
    def __init__(self, address: str, socket: ClientConnection, query: str) -> None:
        self.address, self.socket = address, socket
        self.queries = [query]  # every state of the address bar
        self.received: list[bytes] = []
        self.errors: list[str] = []
        self._route = self._session = self._token = ""
        self._widgets: dict[str, Any] = {}  # on the page, by id
        self._states: dict[str, WidgetState] = {}
        self.stored: list[str] = []  # every entry that the browser's storage was given
        self._asking: dict[str, str] = {}  # the fragment of a request to storage, by the request's id

    def widget(self, key: str) -> Any:
        """Returns the widget whose key starts with this one. A widget's id ends with its key."""
        return next(widget for id, widget in self._widgets.items() if id.split("-", 2)[-1].startswith(key))

    async def go_to(self, route: str) -> None:
        self._route = route
        await self._rerun()

    async def set(self, key: str, **value: Any) -> None:
        id = self.widget(key).id
        self._states[id] = WidgetState(id=id, **value)
        await self._rerun()

    async def press(self, key: str) -> None:
        id = self.widget(key).id
        await self.set(key, trigger_value=True)
        self._states.pop(id, None)

    async def preview(self, slider: str, stop: str) -> None:
        """Asks for the preview of a slider's stop, as the page does during a drag."""
        body = json.dumps({"slider": slider, "stop": stop}).encode()
        request = Request(f"{self.address}/_preview", body, headers={"Nodehour-Tab": self._token})

        def fetch() -> bytes:
            with unproxied.open(request) as response:
                return bytes(response.read())

        self.received.append(await asyncio.to_thread(fetch))

    async def upload(self, key: str, name: str, content: bytes) -> None:
        request = BackMsg(
            file_urls_request=FileURLsRequest(request_id=name, file_names=[name], session_id=self._session)
        )
        await self.socket.send(request.SerializeToString())
        while not (message := await self._receive()).HasField("file_urls_response"):
            pass
        urls = message.file_urls_response.file_urls[0]
        await asyncio.to_thread(self._put, urls.upload_url, name, content)
        file = {"name": name, "size": len(content), "file_id": urls.file_id, "file_urls": urls}
        await self.set(key, file_uploader_state_value={"uploaded_file_info": [file]})

    def _put(self, url: str, name: str, content: bytes) -> None:
        with unproxied.open(f"{self.address}/_stcore/health") as response:
            token = SimpleCookie(response.headers["Set-Cookie"])["_streamlit_xsrf"].value
        head = f'--part\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
        headers = {
            "Content-Type": "multipart/form-data; boundary=part",
            "Cookie": f"_streamlit_xsrf={token}",
            "X-Xsrftoken": token,
        }
        body = head.encode() + content + b"\r\n--part--\r\n"
        unproxied.open(Request(urljoin(self.address, url), body, headers, method="PUT")).close()

    def _client_state(self) -> ClientState:
        client = ClientState(query_string=self.queries[-1], page_name=self._route)
        client.widget_states.widgets.extend(state for id, state in self._states.items() if id in self._widgets)
        return client

    async def _rerun(self) -> None:
        client, self._widgets = self._client_state(), {}
        await self.socket.send(BackMsg(rerun_script=client).SerializeToString())
        while True:
            message = await self._receive()
            if message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                if message.script_finished != ForwardMsg.FINISHED_SUCCESSFULLY:
                    self.errors.append("the script did not finish")
                break
        if self._asking:
            await self._answer_for_storage()

    async def _answer_for_storage(self) -> None:
        """Says that the browser has stored what it was given. Only the fragment that asked is run again."""
        id, fragment = self._asking.popitem()
        client = self._client_state()
        client.fragment_id = fragment
        client.widget_states.widgets.add(id=id, json_value=json.dumps({"reply": {"found": {}, "refused": {}}}))
        await self.socket.send(BackMsg(rerun_script=client).SerializeToString())
        widgets = self._widgets
        while not (await self._receive()).HasField("script_finished"):
            pass
        self._widgets = widgets

    async def _receive(self) -> ForwardMsg:
        raw = await asyncio.wait_for(self.socket.recv(decode=False), _PATIENCE_S)
        self.received.append(raw)
        message: ForwardMsg = ForwardMsg.FromString(raw)
        kind = message.WhichOneof("type")
        if kind == "new_session":
            self._session, self._widgets = message.new_session.initialize.session_id, {}
        elif kind == "page_info_changed":
            self.queries.append(message.page_info_changed.query_string)
        elif kind == "page_not_found":
            self.errors.append(f"there is no page {self._route}")
        elif kind == "delta":
            holder = message.delta.new_element if message.delta.HasField("new_element") else message.delta.add_block
            self._take(holder.WhichOneof("type") or "", holder)
            if holder.WhichOneof("type") == "bidi_component":
                request = message.delta.new_element.bidi_component
                self._asking = {request.id: message.delta.fragment_id}
                self.stored += json.loads(request.json)["write"].values()
        return message

    def _take(self, kind: str, holder: Any) -> None:
        part = getattr(holder, kind, None)
        if kind == "exception":
            self.errors.append(holder.exception.message)
        elif kind == "html" and 'class="nh-error"' in holder.html.body:
            self.errors.append(holder.html.body)
        elif kind == "html" and (token := re.search('data-tab="(.*?)"', holder.html.body)):
            self._token = token[1]
        elif id := getattr(part, "id", ""):
            self._widgets[id] = part


@asynccontextmanager
async def open_tab(address: str, query: str) -> AsyncIterator[Tab]:
    stream = address.replace("http", "ws", 1) + "/_stcore/stream"
    async with connect(stream, subprotocols=[Subprotocol("streamlit")], proxy=None, max_size=None) as socket:
        yield Tab(address, socket, query)
