"""OpenAI-compatible servers on loopback, for measuring and testing the language-model teacher."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class ChatRequest(NamedTuple):
    """One request, as the server received it."""

    headers: dict[str, str]
    """By their names in lower case."""
    body: dict[str, Any]

    @property
    def data(self) -> dict[str, Any]:
        """The customers' text: a `review` to label, or the `complaints` of a topic to name."""
        return json.loads(self.body["messages"][-1]["content"])


class RawResponse(NamedTuple):
    """A response that is no completion, such as an error."""

    status: int
    body: str = "{}"
    headers: Mapping[str, str] = {}


@dataclass
class RunningServer:
    """The value for `topics.llm.url`, and the requests that have come so far."""

    url: str = ""
    requests: list[ChatRequest] = field(default_factory=list)


@contextmanager
def serve_chat(reply_to: Callable[[ChatRequest], str | RawResponse]) -> Iterator[RunningServer]:
    """Serve chat completions on a free port. `reply_to` returns the model's reply, or a whole response."""
    running = RunningServer()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = ChatRequest({name.lower(): value for name, value in self.headers.items()}, body)
            running.requests.append(request)
            response = reply_to(request) if self.path == "/v1/chat/completions" else RawResponse(404)
            if isinstance(response, str):
                choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": response}}
                response = RawResponse(200, json.dumps({"object": "chat.completion", "choices": [choice]}))
            content = response.body.encode()
            self.send_response(response.status)
            headers = {"Content-Type": "application/json", "Content-Length": str(len(content)), **response.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        running.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield running
        finally:
            server.shutdown()


def replay_labels(labels: Mapping[str, Sequence[str]]) -> AbstractContextManager[RunningServer]:
    """Serve a model that gives each review's text the topic names in `labels`, and that names no topic.

    White space is ignored, since a review may be sent as its clauses joined. An unknown review gets no valid reply.
    """
    by_text = {"".join(text.split()): list(names) for text, names in labels.items()}

    def reply_to(request: ChatRequest) -> str:
        if "review" not in request.data:
            return json.dumps({"name": "", "description": ""})
        return json.dumps({"topics": by_text.get("".join(request.data["review"].split()))})

    return serve_chat(reply_to)
