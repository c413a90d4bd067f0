"""`ingest --runner` gives what `ingest` gives, and each line counts once."""

import gzip
import shutil
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import pytest

from logsketch.cli.ingest import ingest
from logsketch.cli.reading import reading_settings
from logsketch.config.errors import LogsketchError
from support import podcast
from support.programs import logsketch, missing, query

try:
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.io.localfilesystem import LocalFileSystem

    from logsketch.tailer.beam import pipeline, tasks
    from logsketch.tailer.beam.backfill import Backfill
except ModuleNotFoundError:
    LocalFileSystem = object


TWO_WORKERS = ["--runner=FnApiRunner", "--direct_num_workers=2", "--direct_running_mode=multi_processing"]
START = 1_772_323_200


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    if LocalFileSystem is object:
        missing("apache-beam")
    monkeypatch.setattr(tasks, "SLICE", 150_000)


def access_lines(seed, count):
    random = Random(seed)
    for number in range(count):
        stamp = datetime.fromtimestamp(START + number, UTC).strftime("%d/%b/%Y:%H:%M:%S %z")
        client, route = f"10.0.{random.randrange(9)}.{random.randrange(250)}", random.choice("abc")
        yield f'{client} - - [{stamp}] "GET /{route} HTTP/1.1" 200 {random.randrange(9000)} "-" "x"\n'


def write_app_log(path, count):
    """Most of its bytes are stack traces, so most cuts first fall inside one. Gives the count of each root cause."""
    causes = Counter()
    with path.open("w") as log:
        for number in range(count):
            stamp = datetime.fromtimestamp(START + number, UTC).strftime("%Y-%m-%d %H:%M:%S")
            causes[cause := f"org.shop.Cause{number % 3}Exception"] += 1
            log.write(f"{stamp},000 [main] ERROR org.shop.Cart - failed\njava.lang.IllegalStateException: no\n")
            log.write("\tat org.shop.Cart.add(Cart.java:7)\n" * 30 + f"Caused by: {cause}: why\n")
    return causes


def backfill(store, *paths, options=("--runner=FnApiRunner",), **reading):
    settings = reading_settings(tuple(map(Path, paths)), store=store, timezone="UTC", **reading)
    job = Backfill(list(options), list(map(str, paths)))
    return job.ingest(settings, job.logs(settings, pytest.fail))


def total(store):
    return sum(row["requests"] for row in query(store))


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/access.log").write_text("".join(access_lines(1, 9000)))
    return tmp_path / "logs/access.log"


@pytest.fixture
def runs(monkeypatch):
    """The tasks of each pipeline that has been run."""
    seen, run = [], pipeline.run
    monkeypatch.setattr(pipeline, "run", lambda *arguments: (seen.append(arguments[0]), run(*arguments)))
    return seen


def test_two_worker_processes_match_a_local_ingest(tmp_path, log, runs):
    logs, local, beam = log.parent, tmp_path / "local", tmp_path / "beam"
    causes = write_app_log(logs / "app.log", 700)
    with log.open("a") as file:
        file.writelines(["not a request\n", *access_lines(2, 10)])
    (logs / "access.log.2.gz").write_bytes(gzip.compress("".join(access_lines(3, 4000)).encode()))
    (logs / "access.log.3").write_text("".join(access_lines(4, 3)))
    shutil.copy(logs / "access.log.2.gz", logs / "copy.gz")
    logsketch("ingest", logs, "--store", local, "--timezone", "UTC")
    outcome = backfill(beam, logs, options=TWO_WORKERS)
    files = Counter(task.address.url.rpartition("/")[2] for task in runs[0])
    assert files.keys() == {"access.log", "app.log", "access.log.2.gz"} and files["app.log"] > 3
    assert [reject.line for _, reject in outcome.totals.samples] == [9001]
    assert total(beam) == 9010 + 4000 + 3
    assert {row["root_cause"]: row["events"] for row in query(beam, "app", "--by", "root_cause")} == causes
    for theirs, ours in zip(*(query(store, "--by", "source,hour,route") for store in (local, beam)), strict=True):
        for column, value in theirs.items():
            assert ours[column] == (pytest.approx(value, rel=0.03) if column.startswith("size_p") else value)
    assert [path.name for path in beam.iterdir() if not path.name.startswith("logsketch.db")] == []


def test_what_either_kind_of_ingest_has_read_counts_once(tmp_path, log, runs):
    store, whole = tmp_path / "store", log.read_text()
    log.write_text(whole[: whole.index("\n", 100_000) + 1])
    logsketch("ingest", log, "--store", store)
    log.write_text(whole)
    backfill(store, log)
    log.with_suffix(".log.1.gz").write_bytes(gzip.compress(whole.encode()))
    assert not backfill(store, log.parent).totals.accepted
    assert "Nothing new" in logsketch("ingest", log.parent, "--store", store).stderr
    assert len(runs) == 1 and total(store) == 9000
    logsketch("export", "--store", store, "--to", tmp_path / "job.lsk")
    logsketch("merge", "--store", tmp_path / "hub", tmp_path / "job.lsk", tmp_path / "job.lsk")
    assert total(tmp_path / "hub") == 9000


def test_retried_bundles_count_once(tmp_path, log):
    # With this option the runner does each bundle again, and throws one result away.
    backfill(tmp_path / "store", log, options=["--runner=FnApiRunner", "--direct_runner_bundle_repeat=1"])
    assert total(tmp_path / "store") == 9000


def test_a_job_that_another_reader_overtakes_stores_nothing(tmp_path, log, monkeypatch):
    store, run = tmp_path / "store", pipeline.run
    monkeypatch.setattr(pipeline, "run", lambda *given: (run(*given), logsketch("ingest", log, "--store", store)))
    with pytest.raises(LogsketchError, match="read by another process"):
        backfill(store, log)
    assert total(store) == 9000


def test_a_failed_pipeline_stores_nothing(tmp_path, log, monkeypatch):
    store, run = tmp_path / "store", pipeline.run
    monkeypatch.setattr(pipeline, "run", lambda *given: (log.unlink(), run(*given)))
    with pytest.raises(LogsketchError, match=r"nothing was stored.*No such file"):
        backfill(store, log)
    assert total(store) == 0


class Bucket(LocalFileSystem):
    """Local files under URLs."""

    @classmethod
    def scheme(cls):
        return "bucket"

    def match(self, patterns, limits=None):
        results = super().match([pattern.removeprefix("bucket:/") for pattern in patterns], limits)
        for result in results:
            result.metadata_list = [found for found in result.metadata_list if Path(found.path).is_file()]
            for found in result.metadata_list:
                found.path = f"bucket:/{found.path}"
        return results

    def open(self, path, *arguments):
        return super().open(path.removeprefix("bucket:/"), *arguments)


def test_logs_come_from_any_of_beams_file_systems(tmp_path, log):
    assert isinstance(FileSystems.get_filesystem("bucket://"), Bucket)
    (log.parent / "access.log.1").write_text("".join(access_lines(2, 3)))
    for place in (f"bucket:/{log.parent}", f"bucket:/{log.parent}/access*", log.parent):
        assert not backfill(tmp_path / "store", place).problems
        assert {row["source"]: row["requests"] for row in query(tmp_path / "store", "--by", "source")} == {
            "access": 9003
        }


def test_downloads_whose_ranges_fall_in_different_tasks_are_put_together(tmp_path, runs):
    requests = podcast.simulate(5, clients=500)
    (tmp_path / "media.log").write_text("".join(request.line() for request in requests))
    (tmp_path / "episodes.csv").write_text(podcast.EPISODES)
    backfill(tmp_path / "store", tmp_path / "media.log", log_format=podcast.FORMAT, episodes=tmp_path / "episodes.csv")
    rows = query(tmp_path / "store", "podcast", "--by", "hour,episode,app")
    assert len(runs[0]) > 3
    found = {(row["hour"], row["episode"], row["app"]): row["downloads"] for row in rows}
    assert found == podcast.cells_of(podcast.reference(requests))


def test_the_command_passes_unknown_options_to_beam(tmp_path, log):
    shared = tmp_path / "shared"
    options = ["--runner", "FnApiRunner", "--temp_location", shared, "--no_pipeline_type_check"]
    said = logsketch("ingest", "--store", tmp_path / "store", *options, log, "--host=web1").stderr
    assert "Counted 9,000 new events" in said and list(shared.iterdir()) == []
    assert query(tmp_path / "store", "--by", "host")[0]["host"] == "web1"
    for mistake, hint in (("--runner=Nowhere", "Nowhere"), ("--hots=web1", "--host")):
        assert hint in logsketch("ingest", "--store", tmp_path / "other", *options, mistake, log, status=2).stderr


def test_without_beam_the_command_says_what_to_install(tmp_path, log):
    program = "import sys; sys.modules['apache_beam'] = None; from logsketch.cli.main import main; main()"
    arguments = ["ingest", "--store", tmp_path / "store", "--runner=FnApiRunner", log]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert (done.returncode, "pip install '.[beam]'" in done.stderr) == (1, True)


def test_no_switch_of_beams_takes_a_path_for_its_value(log):
    for switch in ("--no_use_public_ips", "--use_public_ips", "--streaming", "--a_runners_own_switch"):
        context = ingest.make_context("ingest", ["--runner", "FnApiRunner", switch, str(log), "b.log"])
        assert context.params["paths"] == (log, Path("b.log"))


def test_a_damaged_archive_and_half_a_line_are_left(tmp_path, log):
    packed = bytearray(gzip.compress("".join(access_lines(2, 9000)).encode()))
    packed[-6] ^= 4
    (log.parent / "access.log.2.gz").write_bytes(packed)
    with log.open("a") as writer:
        print(next(access_lines(3, 1))[:-10], end="", file=writer, flush=True)
        assert "cannot be decompressed" in backfill(tmp_path / "store", log.parent).problems[0]
    assert total(tmp_path / "store") == 9000
