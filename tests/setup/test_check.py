import gzip

import pytest

from support.programs import logsketch

LINE = '192.0.2.7 - alice [10/Mar/2026:12:00:00 +0100] "GET /users/17?token=s3cret HTTP/1.1" 200 512'
COMMON = '%h %l %u %t "%r" %>s %b'


@pytest.fixture
def check(tmp_path, write):
    """Check a source of the *.log files in `tmp_path`, and give what is printed."""

    def check(more="", status=0):
        config = write("logsketch.toml", f'store = "store"\n[[source]]\nname = "web"\npaths = ["*.log*"]\n{more}')
        before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
        done = logsketch("check", "--config", config, status=status)
        assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before
        assert not any(private in done.stdout for private in ("192.0.2.7", "alice", "s3cret"))
        return done.stdout + done.stderr

    return check


def test_a_good_log(check, tmp_path, write):
    write("a.log", f"{LINE}\n" * 3)
    write("b.log", "")
    (tmp_path / "a.log.2.gz").write_bytes(gzip.compress(f"{LINE}\n".encode()))
    printed = check()
    assert "; 100% of 3 sampled lines parse" in printed
    assert "; 100% of 1 sampled" in printed
    assert "b.log: empty" in printed
    for part in ("2026-03-10T11:00:00+00:00", "route=/users/{id}", "status=200", "size=512", "no %D, so no latency"):
        assert part in printed


def test_a_few_bad_lines_are_shown_but_are_no_problem(check, write):
    write("a.log", f"{LINE}\n" * 30 + LINE.replace("200", "\x1b[2J") + f"\n{LINE}" * 9 + "\n")
    printed = check()
    assert "97.5% of 40" in printed
    assert "line 31, column" in printed
    assert "\x1b" not in printed


def test_the_wrong_format(check, write):
    write("a.log", f"{LINE}\n" * 30)
    assert "column" in check("format = '%t %h %r'", status=1).partition("PROBLEM")[2]


def test_a_long_log_whose_format_has_changed(check, write):
    write("a.log", f"{LINE}\n" * 20_000 + f"www.example.com|{LINE.replace(' ', '|')}\n" * 200)
    assert "its latest lines do not match" in check(f"format = '{COMMON}'", status=1)


def test_paths_that_name_nothing(check, write):
    assert "no log to read yet" in check(status=1)
    write("a.log", f"{LINE}\n")
    assert "later.*: no such file yet" in check("[[source]]\nname = 'other'\npaths = ['later.*']")
    assert "typo.txt: PROBLEM: no such file" in check("[[source]]\nname = 'other'\npaths = ['typo.txt']", status=1)


def test_advice_follows_the_format_before_any_line_has_it(check, write):
    write("a.log", "")
    printed = check(f"type = 'apache'\nformat = '{COMMON} %D'\n[podcast]\npattern = '/audio/*'")
    assert "no %D" not in printed
    assert "no %O" in printed
    assert "no %{Range}i" in printed


def test_an_unexplained_number_gets_a_hint(check, write):
    write("a.log", f'{LINE} "-" "curl/8" 4000\n' * 5)
    notes = check().partition("note:")[2]
    assert "number" in notes
    assert "add %D" not in notes  # It is probably there already.


def test_a_site_with_no_name_is_offered_its_own(check, write):
    write("a.log", f'{LINE.replace("/users/17", "/a.css")} "https://shop.example/" "curl/8"\n' * 5)
    assert 'vhost = "shop.example"' in check()
    assert "no vhost" not in check('vhost = "shop.example"')


def test_a_proxy_that_hides_the_visitors_is_pointed_out(check, write):
    write("a.log", f'{LINE.replace("192.0.2.7", "10.0.0.5")} "-" "curl/8"\n' * 500)
    assert "X-Forwarded-For" in check()


def test_rotated_files_may_be_yet_to_come(tmp_path, write):
    write("a.log", f"{LINE}\n")
    config = write("c.toml", 'store = "store"\n[[source]]\nname = "web"\npaths = ["a.log", "old/[0-9]*/*.gz"]')
    logsketch("check", "--config", config)


def test_advice_is_in_the_servers_own_words(check, write):
    write("a.log", '192.0.2.7 [10/Mar/2026:12:00:00 +0100] "GET / HTTP/1.1" 200\n' * 5)
    assert "add $request_time" in check("""format = '$remote_addr [$time_local] "$request" $status'""")
    write(
        "a.log", '{"time":"2026-03-10T12:00:00Z","remote_addr":"192.0.2.7","request":"GET / HTTP/1.1","status":200}\n'
    )
    assert "no latency, since no member" in (printed := check())
    assert "LogFormat" not in printed


def test_files_that_the_configuration_names(check, write):
    write("a.log", f"{LINE}\n")
    assert "absent.token" in check("[http]\ntoken_file = 'absent.token'", status=2)


def test_a_change_that_would_alter_past_figures_names_the_rebuild(check, tmp_path, write):
    write("a.log", f"{LINE}\n")
    assert "rebuild" not in check()
    logsketch("ingest", "--config", tmp_path / "logsketch.toml")
    config = tmp_path / "logsketch.toml"
    config.write_text(config.read_text() + "[[route]]\npattern = 'users'\nroute = '/people'")
    assert "logsketch rebuild" in logsketch("check", "--config", config).stdout


def test_a_store_made_with_other_sketches(tmp_path, write):
    log = write("a.log", f"{LINE}\n")
    logsketch("ingest", "--store", tmp_path / "store", log)
    config = write("logsketch.toml", "store = 'store'\n[sketches]\nprecision = 12")
    assert "sketches.precision = 14" in logsketch("check", "--config", config, log, status=1).stdout
