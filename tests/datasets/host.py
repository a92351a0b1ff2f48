"""A server on loopback that is laid out like PhysioNet and Zenodo."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Host(ThreadingHTTPServer):
    """Serves `files`. A request for a file takes the next of its `faults`: a status or `cut`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.requests = {}, {}, []
        self.login, self.honours_ranges, self.meeting = None, True, None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def publish_physionet(self, project, files):
        sums = "".join(
            f"{hashlib.sha256(data).hexdigest()} {path}\n" for path, data in files.items()
        )
        for path, data in (files | {"SHA256SUMS.txt": sums.encode()}).items():
            self.files[f"/files/{project}/{path}"] = data

    def publish_zenodo(self, record, files):
        listed = [
            {"key": key, "size": len(data), "checksum": f"md5:{hashlib.md5(data).hexdigest()}"}
            for key, data in files.items()
        ]
        self.files[f"/api/records/{record}"] = json.dumps({"files": listed}).encode()
        for key, data in files.items():
            self.files[f"/api/records/{record}/files/{key}/content"] = data


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, path, asked = self.server, unquote(self.path), self.headers.get("Range")
        name = path.rpartition("/")[2]
        host.requests.append((name, asked))
        fault = next(host.faults.get(name, iter(())), None)
        if host.meeting and name.endswith(".dat"):
            host.meeting.wait(20)
        data, status = host.files.get(path, b""), 200 if path in host.files else 404
        if asked and host.honours_ranges:
            data = data[int(asked.removeprefix("bytes=").rstrip("-")) :]
            status = 206 if data else 416
        if self.headers.get("Authorization") != host.login:
            status = 401
        self.send_response(fault if isinstance(fault, int) else status)
        self.send_header("Retry-After", "0")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if fault == "cut" else data)

    def log_message(self, *_):
        pass
