from pathlib import Path

import pytest

from logsketch.config.errors import UsageError
from logsketch.config.load import find_settings
from logsketch.config.times import zone

SOURCE = '[[source]]\nname = "www"\npaths = ["logs/access.log"]\n'


def read(folder, text, encoding="utf-8"):
    (folder / "logsketch.toml").write_bytes(text.encode(encoding))
    return find_settings(folder / "logsketch.toml")


@pytest.mark.parametrize("text", [SOURCE, "\ufeff" + SOURCE.replace("\n", "\r\n")])
def test_paths_are_relative_to_the_file_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text).sources[0].paths == (tmp_path / "logs/access.log",)


def test_the_command_line_store_wins(tmp_path):
    read(tmp_path, 'store = "here"')
    assert find_settings(tmp_path / "logsketch.toml", Path("there")).store == Path("there")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stor = 'x'", "unknown key 'stor'; did you mean 'store'?"),
        (SOURCE + "fromat = 'common'", "source #1: unknown key 'fromat'; did you mean 'format'?"),
        (SOURCE + "type = 'Apache'", "source #1.type: unknown value 'Apache'; did you mean 'apache'?"),
        (SOURCE + "timezone = 'Berlin'", "did you mean 'Europe/Berlin'?"),
        (SOURCE + SOURCE, "two sources are named 'www'"),
        ("[source]\nname = 'a'", "write [[source]], with two brackets"),
        ("[[source]]\nname = 'a'", "source #1: add the key 'paths'"),
        ("[[source]]\nname = 'a'\npaths = 'b'", "source #1.paths: expected a list"),
        (
            "[sketches.rollups]\naccess = [['rout']]",
            "sketches.rollups.access: no dimension 'rout'; did you mean 'route'?",
        ),
        ("[sketches.rollups]\naccess = [['status_class']]", "name 'status'"),
        ("[sketches.keep]\nroutes = 9", "sketches.keep: no dimension 'routes'; did you mean 'route'?"),
        ("[retention]\nhours = '3 months'", "retention: '3 months' is not a length of time"),
        ('\nstore = "C:\\logs"', "line 2"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(UsageError) as raised:
        read(tmp_path, text)
    assert str(raised.value).startswith(str(tmp_path / "logsketch.toml"))
    assert message in str(raised.value)


def test_a_time_zone_may_be_in_any_letter_case(tmp_path):
    assert zone(read(tmp_path, "timezone = 'europe/berlin'").timezone).key == "Europe/Berlin"
