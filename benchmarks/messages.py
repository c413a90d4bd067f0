"""Message templates: how many of real programs' messages land in exactly their true group, beside Drain3."""

import json
import subprocess
import time
from collections import Counter
from datetime import datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

from . import app_log
from .harness import LOGSKETCH, Result

PROGRAMS = ("spark", "zookeeper", "tomcat", "hadoop", "hive")
PATTERN = "%d %p %c - %m%n"


def labelled(bench, program):
    """Each message that the program logs, after its label."""

    def write(path):
        jars = f"{Path(find_spec('pyspark').origin).parent}/jars/*:/usr/share/tomcat10/lib/*:/usr/share/tomcat10/bin/*"
        opens = (f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("sun.nio.ch", "java.net"))
        options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", *opens]
        source = Path(__file__).with_name("LabelledLogs.java")
        command = ["java", *options, "-cp", jars, source, program, path.absolute()]
        subprocess.run(command, cwd=bench.empty(program), check=True, stdout=subprocess.DEVNULL)

    lines = bench.file(f"{program}.tsv", write).read_text().splitlines()
    return [
        (label, message.strip()) for label, _, message in (line.partition("\t") for line in lines) if message.strip()
    ]


def true_groups(pairs):
    """Two places that log the very same message have the same format string."""
    parents, first = {}, {}

    def root(label):
        return root(parents[label]) if label in parents else label

    for label, message in pairs:
        if root(label) != root(other := first.setdefault(message, label)):
            parents[root(label)] = root(other)
    return [root(label) for label, _ in pairs]


def accuracy(truth, found):
    """The share of events whose group has exactly the events of their true one."""
    true_sizes, found_sizes = Counter(truth), Counter(found)
    both = Counter(zip(truth, found, strict=True))
    return sum(n for (true, got), n in both.items() if n == true_sizes[true] == found_sizes[got]) / len(truth)


def our_groups(bench, messages):
    """Each message has an hour of its own, by which its template is found again."""
    start = datetime(2026, 3, 1)
    log = bench.folder / "labelled.log"
    log.write_text("".join(f"{start + timedelta(hours=n)},000 INFO a.B - {text}\n" for n, text in enumerate(messages)))
    bench.ingest(log, "--format", PATTERN)
    query = [LOGSKETCH, "query", "app", "--by", "hour,message", "--timezone", "UTC", "--output", "json"]
    rows = json.loads(subprocess.check_output([*query, "--store", bench.folder / "store"]))
    return [row["message"] for row in sorted(rows, key=lambda row: row["hour"])]


def drain_groups(messages):
    from drain3.drain import Drain

    drain = Drain()
    return [drain.add_log_message(message)[0].cluster_id for message in messages]


def templates(bench):
    """Message templates of Spark, ZooKeeper, Tomcat, Hadoop and Hive, against their format strings"""
    for program in PROGRAMS:
        pairs = labelled(bench, program)
        truth, messages = true_groups(pairs), [message for _, message in pairs]
        ours, drains = (100 * accuracy(truth, found) for found in (our_groups(bench, messages), drain_groups(messages)))
        figures = f"{len(messages):,} messages of {len(set(truth))} formats; Drain3 {drains:.1f}"
        yield Result(f"Templates of {program}: % of events in their true group", figures, ours, at_least=98)
    count = bench.lines(2_000_000)
    ours = count / bench.ingest(bench.log(f"templates-{count}.log", app_log.text_lines(count))).cpu
    messages = [message for _, _, _, _, message, _ in app_log.events(count // 20, seed=1)]
    started = time.process_time()
    drain_groups(messages)
    drains = len(messages) / (time.process_time() - started)
    figures = f"{ours / 1e6:.2f} M events against {drains / 1e6:.2f} M bare messages"
    yield Result("Log4J with templates: events per CPU-second, times Drain3's", figures, ours / drains, at_least=4)
