"""Times with no offset, no year or no date."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from logsketch.tailer.parsing import Context, End
from support.parsing import as_bytes, feed, moment, parser_for, read

TIME_ONLY = "%d{HH:mm} %m%n"


def logged(times, pattern, zone=UTC):
    return [f"{datetime.fromtimestamp(time, zone):{pattern}} tick" for time in times]


@pytest.mark.parametrize("name", ["Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_a_year_of_local_times_comes_back_in_any_pieces(name):
    times = list(range(moment("2026-01-01T00:00Z"), moment("2027-01-01T00:00Z"), 1100))
    data = as_bytes(logged(times, "%F %T", ZoneInfo(name)))
    parser = parser_for(data[:5000], format="%d %m%n", timezone=name)
    assert feed(parser, [data[at : at + 777] for at in range(0, len(data), 777)]).column("time") == times
    assert parser.contextual == (name != "Asia/Kathmandu")


def test_a_late_line_does_not_jump_to_the_repeated_hour():
    lines = [f"2026-10-25 {time} tick" for time in ("02:30:10", "02:30:05", "02:59:59", "02:00:00", "02:59:59")]
    first, second = moment("2026-10-25T00:00Z"), moment("2026-10-25T01:00Z")
    wanted = [first + 1810, first + 1805, second - 1, second, second - 1]
    assert read(lines, format="%d %m%n", timezone="Europe/Berlin").column("time") == wanted


@pytest.mark.parametrize(
    ("name", "modified"),
    [
        ("server.log.2026-03-10", "2026-09-01T00:00Z"),
        ("server.log", "2026-03-11T00:11Z"),
        ("server.log-20260311", "2026-03-11T00:11Z"),
    ],
)
def test_a_time_of_day_takes_its_date_from_the_file_and_follows_midnight(name, modified):
    times = [moment(f"2026-03-{time}Z") for time in ("10T23:58", "11T00:00", "10T23:59", "11T00:10")]
    assert read(logged(times, "%H:%M"), format=TIME_ONLY, name=name, modified=moment(modified)).column("time") == times


def test_a_survey_dates_a_long_file_from_its_end():
    times = list(range(moment("2026-03-01T06:00Z"), moment("2026-03-10T12:00Z"), 7200))
    data = as_bytes(logged(times, "%H:%M"))
    parser = parser_for(data[:40], format=TIME_ONLY, modified=times[-1])
    parser.survey([data[:100], data[100:]])
    assert parser.undated
    assert feed(parser, [data[:100], data[100:]]).column("time") == times


def test_days_of_silence_are_not_lost():
    friday, monday = moment("2026-03-06T17:00Z"), moment("2026-03-09T09:00Z")
    parser = parser_for("17:00 tick", format=TIME_ONLY, modified=friday)
    context = parser.parse(b"17:00 tick\n", Context(), End.QUIET, written=friday).context
    assert parser.parse(b"09:00 tick\n", context, End.QUIET, written=monday).events[0].times.tolist() == [monday]


def test_a_date_with_no_year_is_not_in_the_future():
    times = [moment("2025-12-31T23:00Z"), moment("2026-01-01T01:00Z")]
    assert read(logged(times, "%b %d %H:%M"), format="%d{MMM dd HH:mm} %m%n", modified=times[1]).column("time") == times


def test_two_digit_years():
    reading = read(["99-12-31 00:00 a", "26-03-10 00:00 b"], format="%d{yy-MM-dd HH:mm} %m%n")
    assert reading.column("time") == [moment("1999-12-31T00:00Z"), moment("2026-03-10T00:00Z")]


@pytest.mark.parametrize(
    "time", ["1970-01-01 00:00:00", "2101-01-01 00:00:00", "2026-02-29 00:00:00", "2026-03-10 24:00:00"]
)
def test_a_wild_time_is_a_reject(time):
    reading = read(["2026-03-10 12:00:00 a", f"{time} b"], format="%d %m%n")
    assert (len(reading.rows), reading.rejects) == (1, {"time": 1})


def test_a_date_that_differs_from_the_last_only_in_its_clock_is_still_checked():
    clocks = ["07:05", "59:59", "59:60", "60:00", "07:61", "0x:05", "00:00", "07:05"]
    lines = [f'10.0.0.1 - - [10/Mar/2026:23:{clock} +0530] "GET / HTTP/1.1" 200 1' for clock in clocks * 20]
    found = read(lines, format="common")
    assert found.column("time") == [moment("2026-03-10T17:30Z") + each for each in (425, 3599, 3600, 0, 425)] * 20
