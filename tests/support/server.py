"""A loopback web server that serves a folder, and misbehaves on request."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.requests.append((self.path, self.headers))
        if responses := self.server.script.get(path):
            response = responses.pop(0)
            response(self) if callable(response) else self.reply(*response)
        else:
            super().do_GET()

    def reply(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """`script` maps a path to the responses that come before its file: `(status, headers, body)` or a function."""

    # The skills CLI requests all of a catalogue's skills at once. With the default queue of 5, some requests time out.
    request_queue_size = 1024

    def __init__(self, folder, tls=None):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.folder, self.script, self.requests = folder, {}, []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def paths(self):
        return [path for path, _ in self.requests]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def stop(self):
        self.shutdown()
        self.server_close()
