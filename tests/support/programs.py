"""Real programs in tests: skipped where one is missing, but required in CI."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

LOGSKETCH = str(Path(sys.executable).with_name("logsketch"))
SHARED = Path(__file__).parents[3] / "shared"


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def require(program):
    """The path of a program on PATH or in sbin, or of a file given by its absolute path."""
    if Path(program).is_absolute() and Path(program).exists():
        return str(program)
    return shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or missing(program)


def shared(name):
    """Other people's files, which are never part of the project."""
    return SHARED / name if (SHARED / name).exists() else pytest.skip(f"../shared/{name} is absent")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=90):
    """The first true result of `check`, which may fail while a server is starting."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := check():
                return result
        except OSError:
            pass
        time.sleep(0.1)
    result = check()
    assert result, f"still {result!r} after {seconds} s"
    return result


class Server:
    """A program on a loopback port, which runs inside a `with` block. A subclass gives `_start` and sets `port`."""

    def __enter__(self):
        self.process = self._start()
        try:
            eventually(self._is_ready)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, f"{self.process.args[0]} did not start; see its standard error and its log"
        socket.create_connection(("127.0.0.1", self.port)).close()  # A connection without a request is not logged.
        return True


def logsketch(*arguments, status=0, **options):
    done = subprocess.run([LOGSKETCH, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def query(store, *arguments):
    return json.loads(logsketch("query", "--store", store, "--timezone", "UTC", "--output", "json", *arguments).stdout)
