"""The daemon as the unit runs it: not root, with a notify socket and folders of its own."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from logsketch.sketches.compiler.native import cache_folder
from support.programs import LOGSKETCH, eventually, logsketch, query, require
from support.tailing import append, lines

USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())


@pytest.fixture
def host():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="logsketch-service-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "store").mkdir(mode=0o750)
        (folder / "access.log").write_bytes(lines(range(10)))
        (folder / "logsketch.toml").write_text(
            'store = "store"\nhttp.listen = "127.0.0.1:0"\n[[source]]\nname = "web"\npaths = ["access.log"]\n'
        )
        logsketch("check", "--config", folder / "logsketch.toml")  # Compiles the scanner, unless a test already has.
        shutil.copytree(cache_folder(), folder / "cache")
        for path in (folder / "store", folder / "cache", *(folder / "cache").iterdir()):
            os.chown(path, USER.pw_uid, USER.pw_gid)
        yield folder


@contextmanager
def service(host):
    """Gives the process, and a function that waits for a message to systemd."""
    command = [LOGSKETCH, "run", "--config", host / "logsketch.toml"]
    if os.geteuid() == 0:
        # With the capability that the unit has on Red Hat, since the interpreter may be in root's home.
        identity = [f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups", "--no-new-privs"]
        command = [
            require("setpriv"),
            *identity,
            "--inh-caps=+dac_read_search",
            "--ambient-caps=+dac_read_search",
            *command,
        ]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        address = host / "notify"
        address.unlink(missing_ok=True)
        systemd.bind(str(address))
        address.chmod(0o777)
        systemd.settimeout(120)

        def hear(message):
            while message not in systemd.recv(4096).decode().split("\n"):
                pass

        environment = {"NOTIFY_SOCKET": str(address), "CACHE_DIRECTORY": str(host / "cache"), "HOME": "/nonexistent"}
        with subprocess.Popen(command, env=os.environ | environment, cwd="/", umask=0o027) as process:
            try:
                hear("READY=1")
                yield process, hear
                process.terminate()
                hear("STOPPING=1")
                assert process.wait(60) == 0
            finally:
                process.kill()


def has_counted(host, requests):
    return eventually(lambda: [row["requests"] for row in query(host / "store")] == [requests])


def test_it_starts_reports_reloads_and_stops(host):
    with service(host) as (process, hear):
        hear("WATCHDOG=1")
        has_counted(host, 10)
        process.send_signal(signal.SIGHUP)
        hear("RELOADING=1")
        hear("READY=1")
        append(host / "access.log", lines(range(10, 15)))
        has_counted(host, 15)
    files = [path.stat() for path in (host / "store").iterdir()]
    assert {(file.st_uid, file.st_mode & 0o007) for file in files} == {(USER.pw_uid, 0)}


def test_roots_commands_do_not_lock_it_out(host):
    (host / "old.log").write_bytes(lines(range(100, 120)))
    config = ("--config", host / "logsketch.toml")
    with subprocess.Popen([LOGSKETCH, "run", *config]) as by_hand:
        eventually(lambda: (host / "store/daemon.lock").exists())
        has_counted(host, 10)
        by_hand.kill()
    logsketch("ingest", *config, host / "old.log")
    logsketch("query", *config)
    logsketch("status", *config)
    assert {path.name: path.stat().st_uid for path in (host / "store").iterdir() if path.owner() != USER.pw_name} == {}
    append(host / "access.log", lines(range(10, 15)))
    with service(host):
        has_counted(host, 35)
