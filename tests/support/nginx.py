"""A real nginx on a loopback port."""

import subprocess
from pathlib import Path

from .programs import Server, free_port, require


class Nginx(Server):
    """Runs inside a `with` block. `http` is the inside of that block of nginx.conf, with PORT for the port.

    Relative paths are under `root`. Its one process keeps the user's rights, so it can read pytest's private folders.
    """

    def __init__(self, root, http):
        self.root, self.port = Path(root), free_port()
        self.config = self.root / "nginx.conf"
        self._http = http.replace("PORT", str(self.port))

    def _start(self):
        program = require("nginx")
        self.root.mkdir(parents=True, exist_ok=True)
        temporary = "".join(
            f"{kind}_temp_path temp;\n" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        self.config.write_text(
            f"daemon off;\nmaster_process off;\npid nginx.pid;\nerror_log {self.root}/error.log notice;\nevents {{}}\n"
            f"http {{\n{temporary}{self._http}\n}}\n"
        )
        return subprocess.Popen([program, "-p", self.root, "-c", self.config, "-e", self.root / "error.log"])
