"""A stand-in for an API server, with more pods than a real one holds on a small machine, and a steady churn of them."""

from __future__ import annotations

import contextlib
import itertools
import json
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from harness import Json, group, node

GROUPS = 20
PODS_PER_NODE = 30
CHANGES_A_SECOND = 100
PAGE = 500


def make_pod(serial: int, nodes: int) -> Json:
    app = f"app-{serial % (nodes // 5)}"
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": True}
    meta = {"name": f"pod-{serial}", "namespace": "default", "uid": f"{serial}", "resourceVersion": "1"}
    container = {"name": "main", "resources": {"requests": {"cpu": "100m"}}}
    return {
        "metadata": meta | {"labels": {"app": app}, "ownerReferences": [owner]},
        "spec": {"nodeName": f"node-{serial % nodes}", "containers": [container]},
        "status": {"phase": "Running"},
    }


def make_cloud(count: int) -> tuple[list[Json], list[Json]]:
    """The groups, and their nodes."""
    nodes = [node(f"node-{i}", {"plimsoll/node-group": f"group-{i % GROUPS}"}) for i in range(count)]
    for item in nodes:
        item["spec"] = {"providerID": f"bench://{item['metadata']['name']}"}
        item["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    return [group(f"group-{i}", maxSize=count) for i in range(GROUPS)], nodes


def pod_events(nodes: int) -> Iterator[Json]:
    """The oldest pod is told to stop and goes, and another comes in its place."""
    for serial in itertools.count():
        old = make_pod(serial, nodes)
        old["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
        yield {"type": "MODIFIED", "object": old}
        yield {"type": "DELETED", "object": old}
        yield {"type": "ADDED", "object": make_pod(serial + nodes * PODS_PER_NODE, nodes)}


@contextlib.contextmanager
def churning_server(nodes: list[Json]) -> Iterator[str]:
    """Gives its URL. It stores what is written, and has no object of any other kind."""
    stored: dict[str, Json] = {}
    done = threading.Event()
    events = pod_events(len(nodes))

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_: object, **__: object) -> None:
            pass

        def answer(self, code: int, body: Json | None = None) -> None:
            self.send_response(code)
            self.end_headers()
            if body is not None:
                self.wfile.write(json.dumps(body).encode())

        def watch(self, path: str) -> None:
            self.answer(200)
            began = time.monotonic()
            for sent in itertools.count() if path == "/api/v1/pods" else ():
                if done.wait(began + sent / CHANGES_A_SECOND - time.monotonic()):
                    break
                self.wfile.write(json.dumps(next(events)).encode() + b"\n")
            done.wait()

        def list(self, path: str, first: int) -> None:
            items, meta = nodes if path == "/api/v1/nodes" else [], {"resourceVersion": "1"}
            if path == "/api/v1/pods":
                total = len(nodes) * PODS_PER_NODE
                items = [make_pod(serial, len(nodes)) for serial in range(first, min(first + PAGE, total))]
                meta["continue"] = str(first + PAGE) if first + PAGE < total else ""
            self.answer(200, {"metadata": meta, "items": items})

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            query = parse_qs(url.query)
            with contextlib.suppress(ConnectionError):
                if "watch" in query:
                    self.watch(url.path)
                elif query:
                    self.list(url.path, int(query.get("continue", ["0"])[0]))
                else:
                    self.answer(200 if url.path in stored else 404, stored.get(url.path, {}))

        def do_PUT(self) -> None:
            item = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = f"{self.path}/{item['metadata']['name']}" if self.command == "POST" else self.path
            item.setdefault("metadata", {})["resourceVersion"] = str(time.monotonic_ns())
            stored[path] = item
            self.answer(200, item)

        do_POST = do_PATCH = do_PUT

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            done.set()
            server.shutdown()
