"""Run the benchmarks and print a Markdown table. Nothing else should be running."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from . import (
    asking,
    explaining,
    exploring,
    fleet,
    following,
    interfaces,
    memory,
    messages,
    podcast,
    reading,
    rereading,
    sampling,
    scraping,
)
from .harness import FORMAT, Bench

READING = (
    reading.ingest,
    reading.formats,
    reading.envelopes,
    reading.shapes,
    rereading.reread,
    messages.templates,
    podcast.podcast,
)
DAEMON = (following.follow, memory.memory, scraping.scrape, scraping.dashboard, fleet.fleet)
SUITES = {
    suite.__name__: suite
    for suite in (
        *READING,
        *DAEMON,
        asking.commands,
        asking.api,
        interfaces.interfaces,
        sampling.sampling,
        exploring.explore,
        explaining.explain,
    )
}


def main():
    listing = "\n".join(f"  {name:10}{suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"suites:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all")
    parser.add_argument("--scale", type=float, default=1, help="shrink the inputs; the targets are for 1")
    parser.add_argument("--folder", type=Path, default=Path(".bench"), help="for the generated logs: about 25 GB")
    options = parser.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        parser.error(f"no suite {min(unknown)!r}; choose from {', '.join(SUITES)}")
    if absent := [peer for peer in ("mtail", "analog", "goaccess") if not shutil.which(peer)]:
        parser.error(f"the peers are missing; on Debian: apt-get install {' '.join(absent)}")
    if len(options.suites) != 1:
        # A process for each suite, so that the memory which one leaves behind is not counted in the next.
        for name in options.suites or SUITES:
            subprocess.run(
                [sys.executable, "-m", __package__, name, f"--scale={options.scale}", f"--folder={options.folder}"],
                check=True,
            )
        return
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    bench = Bench(options.folder.absolute(), options.scale)
    bench.ingest(bench.access_log(1000, hours=1, seed=4), *FORMAT)  # The one-time compile is not measured.
    print(f"\n| {options.suites[0]} | Figures | Result | Target |\n|---|---|--:|---|")
    for result in SUITES[options.suites[0]](bench):
        print(result, flush=True)


main()
