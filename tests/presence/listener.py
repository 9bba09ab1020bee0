"""A receiver of webhooks on loopback, which checks each signature with the specification's own library."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SAID = "what-only-the-receiver-knows"


class Listener:
    """`answer` gives the status for a request's path, and may take its time."""

    def __init__(self):
        self.requests, self.answer, self.url = [], lambda path: 204, None

    def subscribe(self, site, path, types, **settings):
        return site.admin("POST", "webhooks", {"url": f"{self.url}/{path}", "types": types, **settings})

    def alerts(self, hook):
        """Each attempt's alert, with its id."""
        own = [(headers, body) for path, headers, body in self.requests if hook["url"].endswith(path)]
        return [Webhook(hook["secret"]).verify(body, headers) | {"id": headers["webhook-id"]} for headers, body in own]


@contextmanager
def listening(tls=None, host="127.0.0.1"):
    listener = Listener()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            listener.requests.append((self.path, {name.lower(): value for name, value in self.headers.items()}, body))
            self.send_response(listener.answer(self.path), SAID)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(SAID.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        listener.url = f"http{'s' * bool(tls)}://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield listener
        finally:
            server.shutdown()
