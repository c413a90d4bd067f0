"""The `logsketch` command. Each subcommand is imported only when it is called, so that a query starts quickly."""

import atexit
import gc
import logging
import os
import sys
from importlib import import_module

import click

from ..config.errors import LogsketchError, UsageError

COMMANDS = (
    "run", "ingest", "query", "histogram", "explain", "lines", "slo", "merge", "export", "rebuild", "delete", "redact",
    "init", "check", "status", "agents", "demo", "service",
)  # fmt: skip


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f".{cmd_name}", __package__), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="logsketch")
def logsketch() -> None:
    """Unique visitors and latency percentiles from Apache and Log4J logs, over any range and any number of hosts."""


def main() -> None:
    # Nothing here multiplies matrices, and an idle BLAS thread for each core costs start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # Imports and sketches make many small objects, and almost no cycles.
    atexit.register(gc.freeze)  # Else Python searches all the modules for garbage, several times, as it ends.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("logsketch").setLevel(logging.INFO)
    try:
        logsketch()
    except (LogsketchError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
