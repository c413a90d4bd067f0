import re
import shlex
import time
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from logsketch.cli.main import COMMANDS, logsketch
from logsketch.cli.sample.logs import SampleLogs
from logsketch.cli.sample.traffic import Traffic
from logsketch.config.podcast import Podcast
from logsketch.config.settings import Settings
from logsketch.tailer.files.finding import Finder
from logsketch.tailer.ingest.ingest import ingest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


def options_of(command):
    inner = [option for each in getattr(command, "commands", {}).values() for option in options_of(each)]
    return inner + [name for each in command.params for name in each.opts if name.startswith("--")]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    command = logsketch.get_command(click.Context(logsketch), name)
    assert f"logsketch {name}" in TEXT
    assert [option for option in options_of(command) if option not in TEXT] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The demo's logs of a few days, read into a store."""
    folder, now = tmp_path_factory.mktemp("sample"), time.time()
    logs = SampleLogs(folder, Traffic(now))
    logs.write_episodes()
    logs.write_history(now - 3 * 86400, now)
    settings = Settings(store=folder / "store", sources=logs.sources(), podcast=Podcast(episodes=logs.episodes))
    ingest(settings, Finder(settings).logs(pytest.fail))
    return folder


def examples():
    """The questions that the pages and `--help` show."""
    helps = [logsketch.get_command(click.Context(logsketch), name).help for name in ("query", "histogram")]
    found = re.findall(r"logsketch ((?:query |histogram (?!-))[^`\n#>]*)", "\n".join([TEXT, *helps]))
    return sorted({command.strip() for command in found if "..." not in command and "--store" not in command})


@pytest.mark.parametrize("command", examples())
def test_every_example_of_a_question_is_answered(sample, monkeypatch, command):
    monkeypatch.chdir(sample)
    done = CliRunner().invoke(logsketch, [*shlex.split(command), "--store", "store"], catch_exceptions=False)
    assert done.exit_code == 0
    assert done.stdout or "Nothing matches" in done.stderr or "is recorded" in done.stderr
