"""A real Apache on a loopback port."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from .programs import Server, free_port, require

COMBINED = r"%h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\""


class Apache(Server):
    """Runs inside a `with` block.

        with Apache(tmp_path, f'CustomLog access.log "{COMBINED} %D"', modules=["headers"]) as apache:
            apache.get("/index.html", {"User-Agent": "curl/8"})

    Relative paths in the lines are under `root`. Files put in `documents` are served.
    """

    def __init__(self, root, *lines, modules=()):
        self.root = Path(root)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.config = self.root / "httpd.conf"
        self._lines = lines
        self._modules = ["mpm_event", "authz_core", *modules]

    def _start(self):
        program = require("apache2")
        # Apache's children give up root, and could not enter pytest's private folders.
        self.documents = Path(tempfile.mkdtemp(prefix="logsketch-documents-"))
        self.documents.chmod(0o755)
        (self.documents / "index.html").write_text("hello\n")
        self.root.mkdir(parents=True, exist_ok=True)
        lines = [
            f'ServerRoot "{self.root}"',
            *(f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so" for name in self._modules),
            *(["User nobody", "Group nogroup"] if os.geteuid() == 0 else []),
            "ServerName localhost",
            f"Listen 127.0.0.1:{self.port}",
            "PidFile httpd.pid",
            "DefaultRuntimeDir .",
            "ErrorLog error.log",
            f'DocumentRoot "{self.documents}"',
            *self._lines,
        ]
        self.config.write_text("\n".join(lines) + "\n")
        # A group of its own, because Apache signals its whole process group.
        return subprocess.Popen([program, "-f", self.config, "-DFOREGROUND"], start_new_session=True)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.documents)

    def _is_ready(self):
        return super()._is_ready() and (self.root / "httpd.pid").exists()

    def get(self, path="/index.html", headers=None, method="GET"):
        """The status and the body of one request."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.sock = client = socket.socket()
            client.settimeout(30)
            # Loopback's own segments are larger than a small `SendBufferSize`, so each would wait for a delayed ACK.
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1460)
            client.connect(("127.0.0.1", self.port))
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def graceful(self):
        """Reopen the logs, as logrotate asks. Old children go on writing to the old files for a while."""
        self.process.send_signal(signal.SIGUSR1)

    def stop(self):
        """Finish the requests in progress. Afterwards the logs are complete."""
        self.process.send_signal(signal.SIGWINCH)
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
