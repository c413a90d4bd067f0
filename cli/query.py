"""`logsketch query`."""

from typing import Any

import click

from .. import library
from ..exporters.text.render import prepared, render
from .asking import filter_options, tell


@click.command()
@click.argument("dataset", default="access", metavar="[access|app|podcast]")
@click.option("--by", multiple=True, metavar="A,B", help="A row for each combination of these dimensions.")
@click.option("--pivot", metavar="DIMENSION", help="A column for each value of this dimension.")
@click.option("--top", metavar="N", help="Only the first N rows, by count unless --sort says otherwise.")
@click.option("--sort", metavar="COLUMN", help="Largest first for figures; add :asc or :desc to choose.")
@click.option("--columns", multiple=True, metavar="A,B", help="The figures to show.")
@click.option("--compare", is_flag=True, help="Add the figures of the period before --since, and the change.")
@click.option("--new", is_flag=True, help="Only the rows that never occurred before --since.")
@click.option("--under", multiple=True, metavar="SECONDS", help="Add the share of durations at or below this.")
@click.option("--returning", metavar="AGE", help="Add the visitors who also came in this time before --since.")
@click.option("--also", multiple=True, metavar="A=X", help="Add the visitors who also match this filter.")
@click.option("--from-logs", is_flag=True, help="Answer exactly from the logs; adds client, path, agent and more.")
@click.option("--chart", is_flag=True, help="Draw a bar for each row's first figure.")
@click.option("--output", default="table", metavar="table|json|csv|arff", help="The form of the result.")
@click.option("--episodes", metavar="CSV", help="The episode list, for titles and shows.")
@click.option("--funnel", is_flag=True, help="For podcasts: how many requests each rule removed.")
@click.option("--launch", is_flag=True, help="For podcasts: downloads in each episode's first 7 and 30 days.")
@filter_options
def query(output: str, chart: bool, **options: Any) -> None:
    """Roll up, drill down, filter and pivot.

    \b
    logsketch query --since 2026-03 --until 2026-04 --where route=/checkout
    logsketch query --by route --top 10 --sort duration_p99 --since 7d
    logsketch query --by browser --where bot=false --columns visitors --chart
    logsketch query app --by exception --since today --new
    """
    found = library.query(**prepared(options, output, chart=chart), lazy=output in ("csv", "json"))
    for text in render(found, output, chart=chart):
        click.echo(text, nl=False)
    tell(found.notes + ["Nothing matches."] * (output == "table" and not found.rows))
