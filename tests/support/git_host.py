"""A loopback server for git repositories and their Git LFS objects, which may ask for a password."""

import base64
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        signed_in = base64.b64decode(self.headers.get("Authorization", " ").split(" ")[1]).decode()
        host.requests.append((self.path, signed_in))
        if host.login and signed_in != host.login:
            self.reply(401, {"WWW-Authenticate": 'Basic realm="host"'})
        elif self.path.endswith("/objects/batch"):
            answer = {"objects": [self.offer(each) for each in json.loads(body)["objects"]]}
            self.reply(200, {"Content-Type": "application/vnd.git-lfs+json"}, json.dumps(answer).encode())
        elif self.path.startswith("/objects/"):
            self.reply(200, {}, host.objects[self.path.removeprefix("/objects/")])
        else:
            self.run_git(body)

    def do_POST(self):
        self.do_GET()

    def offer(self, wanted):
        if wanted["oid"] not in self.server.objects:
            return wanted | {"error": {"code": 404, "message": "Object does not exist"}}
        return wanted | {"actions": {"download": {"href": f"{self.server.url}/objects/{wanted['oid']}"}}}

    def run_git(self, body):
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        result = subprocess.run(
            ["git", "http-backend"], input=body, env=os.environ | variables, capture_output=True, check=False
        )
        head, _, content = result.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.pop("Status", "200")[:3]), headers, content)

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class GitHost(ThreadingHTTPServer):
    """Serves each repository in `folder`. `requests` has each path with the `user:password` that came with it."""

    def __init__(self, folder, login=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.login, self.objects, self.requests = folder, login, {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url_of(self, repository, login=None):
        site = self.url.replace("://", f"://{login}@") if login else self.url
        return f"{site}/{repository.root.name}/.git"

    def close(self):
        self.shutdown()
        self.server_close()
