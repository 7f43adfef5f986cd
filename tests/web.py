"""A web server on 127.0.0.1 that serves ranges, and misbehaves on request."""

import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STORAGE = "https://inference.mlcommons-storage.org"


class Server:
    """`faults[path]` lists what goes wrong at the next requests for that path:
    a status, ("cut", bytes sent), ("stall", bytes sent), ("redirect", URL), ("gated", None)
    or ("busy", Retry-After).
    """

    def __init__(self):
        self.files, self.faults, self.requests = {}, {}, []
        self.serves_ranges = True
        self.content_type = "application/octet-stream"
        self.released = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.site = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.released.set()
        self._http.shutdown()
        self._http.server_close()

    def headers_for(self, path):
        return [headers for asked, headers in self.requests if asked == path]

    def publish(self, name, folder, files, host=STORAGE):
        """Lay files out as MLCommons' storage does."""
        lines = [f"{hashlib.md5(data).hexdigest()}  ./{path}\n" for path, data in files.items()]
        self.files[f"/metadata/{name}.uri"] = f"{host}/{folder}\n".encode()
        self.files[f"/metadata/{name}.md5"] = "".join(lines).encode()
        self.files |= {f"/{folder}/{path}": data for path, data in files.items()}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server.site, self.path.partition("?")[0]
        site.requests.append((path, {**self.headers, "target": self.path}))
        fault = site.faults[path].pop(0) if site.faults.get(path) else None
        kind, detail = fault if isinstance(fault, tuple) else (fault, None)
        if kind == "redirect":
            return self._begin(302, {"Location": detail, "Content-Length": 0})
        if kind == "busy":
            return self._begin(503, {"Retry-After": detail, "Content-Length": 0})
        if kind == "gated":
            return self._begin(401, {"X-Error-Code": "GatedRepo", "Content-Length": 0})
        if isinstance(kind, int) or path not in site.files:
            return self.send_error(kind or 404)

        data = site.files[path]
        headers = {"ETag": f'"{hashlib.md5(data).hexdigest()}"', "Content-Type": site.content_type}
        span = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        is_same = self.headers.get("If-Range", headers["ETag"]) == headers["ETag"]
        start = int(span[1]) if span and site.serves_ranges and is_same else 0
        if start >= len(data) > 0:
            return self._begin(416, {"Content-Range": f"bytes */{len(data)}", "Content-Length": 0})
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        headers |= {} if kind == "no length" else {"Content-Length": len(data) - start}
        self._begin(206 if start else 200, headers)
        self.wfile.write(data[start:][:detail] if self.command == "GET" else b"")
        if kind == "stall":
            site.released.wait(60)
        return None

    do_HEAD = do_GET

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
