"""A real Prometheus on a loopback port, and scrapes read without one."""

import json
import subprocess
from collections import defaultdict
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from string import Template
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from logsketch.exporters.grafana.setup import remote_read_lines

from .programs import LOGSKETCH, Server, eventually, free_port, require


class Prometheus(Server):
    """Runs inside a `with` block, scraping each `host:port` every second. It loads any blocks put in `data`.

    `history` is the URL of a daemon to use for remote read.
    """

    def __init__(self, folder, *targets, history=None):
        self.folder = Path(folder)
        self.data = self.folder / "data"
        self.data.mkdir(parents=True)
        self.port = free_port()
        self._address = f"127.0.0.1:{self.port}"
        self._job = {"job_name": "logsketch", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
        self._remote_read = remote_read_lines(history) if history else ""

    def _start(self):
        config = self.folder / "prometheus.yml"
        config.write_text(f"scrape_configs: {json.dumps([self._job])}\n{self._remote_read}")
        flags = {
            "config.file": config,
            "web.listen-address": self._address,
            "storage.tsdb.path": self.data,
            "storage.tsdb.retention.time": "100y",
            "log.level": "error",
        }
        return subprocess.Popen([require("prometheus"), *(f"--{key}={flags[key]}" for key in flags)])

    def _is_ready(self):
        return super()._is_ready() and urlopen(f"http://{self._address}/-/ready").read()

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def ask(self, endpoint, **parameters):
        try:
            with urlopen(f"http://{self._address}/api/v1/{endpoint}", urlencode(parameters).encode()) as response:
                answer = json.load(response)
        except HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from None
        assert not answer.get("warnings"), "\n".join(answer["warnings"])
        return answer["data"]["result"]

    def by(self, label, query, **time):
        """An instant query's values by one label."""
        found = self.ask("query", query=query, **time)
        values = {each["metric"].get(label): float(each["value"][1]) for each in found}
        assert len(values) == len(found), found
        return values

    def value(self, query, **time):
        """An instant query's only value, or None."""
        return self.by("", query, **time).get(None)


def promtool(*arguments, **options):
    done = subprocess.run([require("promtool"), *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


class Scrape:
    """The samples of a scrape. Names are given without `logsketch_`."""

    def __init__(self, text):
        self.text = text.decode()
        self.samples = [sample for family in text_string_to_metric_families(self.text) for sample in family.samples]

    def select(self, name, **labels):
        return [
            sample
            for sample in self.samples
            if sample.name == f"logsketch_{name}" and labels.items() <= sample.labels.items()
        ]

    def sum(self, name, **labels):
        """None where no series matches."""
        found = self.select(name, **labels)
        return sum(sample.value for sample in found) if found else None

    def by(self, label, name, **labels):
        values = {}
        for sample in self.select(name, **labels):
            values[sample.labels.get(label)] = values.get(sample.labels.get(label), 0) + sample.value
        return values


@contextmanager
def serving(command, *arguments):
    """Run `logsketch run` or `demo` on a free port, and give its address once it is ready."""
    address = f"127.0.0.1:{free_port()}"
    process = subprocess.Popen([LOGSKETCH, command, "--listen", address, *map(str, arguments)])

    def ready():
        assert process.poll() is None, f"logsketch {command} has ended"
        return urlopen(f"http://{address}/-/ready").read()

    try:
        eventually(ready, 180)
        yield address
    finally:
        process.terminate()
        process.wait()


def dashboard_queries(name, time_range="1h", step="1m", **variables):
    """Each query with its panel's title and whether it is instant. Variables that are not given are `All`."""
    board = json.loads((files("logsketch.exporters.grafana") / f"dashboards/{name}.json").read_text())
    values = defaultdict(lambda: ".*", variables, __range=time_range, __interval=step, __rate_interval="1m")
    return [
        (panel["title"], Template(target["expr"]).substitute(values), target.get("instant", False))
        for panel in board["panels"]
        for target in panel.get("targets", [])
    ]
