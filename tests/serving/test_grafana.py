import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from logsketch.config.serving import Http
from logsketch.config.settings import Settings
from logsketch.exporters.grafana.generator.files import FOLDER, dashboard_files
from logsketch.exporters.grafana.setup import remote_read_lines
from logsketch.systemd.install import prometheus_lines
from support.programs import eventually, require
from support.prometheus import Prometheus, dashboard_queries, promtool, serving

DOCS = Path(__file__).parents[2] / "docs"
BOARDS = {path.stem: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}


def test_the_shipped_dashboards_are_current():
    shipped = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert shipped == dashboard_files(), "run `python -m logsketch.exporters.grafana.generator`"


@pytest.mark.parametrize("name", BOARDS)
def test_panels_do_not_overlap_and_use_only_declared_variables(name):
    board = BOARDS[name]
    places = [panel["gridPos"] for panel in board["panels"]]
    squares = [(at["x"] + x, at["y"] + y) for at in places for x in range(at["w"]) for y in range(at["h"])]
    assert len(set(squares)) == len(squares) == 24 * max(at["y"] + at["h"] for at in places)
    used = set(re.findall(r"\$\{?([a-z]+)", json.dumps(board)))
    assert used == {variable["name"] for variable in board["templating"]["list"]}


@pytest.mark.parametrize("name", BOARDS)
def test_panels_follow_the_time_range_and_every_variable_and_add_only_counts(name):
    variables = {each["name"] for each in BOARDS[name]["templating"]["list"]} - {"datasource", "instance"}
    for title, expression, _ in dashboard_queries(name, "RANGE", "STEP", **{each: f"<{each}>" for each in variables}):
        for selector in re.findall(r"logsketch_range_\w+\{.*?\}", expression) if title else ():
            assert re.search('over="(RANGE|STEP)"', selector), title
            assert set(re.findall(r"<(\w+)>", selector)) == variables, title
        if re.search(r"_(visitors|listeners|duration_seconds)\{", expression):
            # Grouping in a table keeps each series by itself.
            assert re.fullmatch(r"(max by \([\w, ]+\) \()?\w+\{[^}]*\}\)?", expression), title
    reducers = {
        each for panel in BOARDS[name]["panels"] for each in re.findall(r'"calcs": \[(.*?)]', json.dumps(panel))
    }
    assert reducers <= {"", '"lastNotNull"'}


def test_the_alert_rules_pass_their_tests_and_each_has_one():
    tests = Path(__file__).with_name("alerts_test.yml")
    promtool("check", "config", FOLDER.parent / "prometheus.yml")
    promtool("test", "rules", tests)
    groups = yaml.safe_load((FOLDER.parent / "alerts.yml").read_text())["groups"]
    cases = (case for test in yaml.safe_load(tests.read_text())["tests"] for case in test["alert_rule_test"])
    fired = {case["alertname"] for case in cases if case.get("exp_alerts")}
    assert fired == {rule["alert"] for group in groups for rule in group["rules"] if "alert" in rule}
    assert "logsketch_range" not in json.dumps(groups)


def test_dashboards_fit_grafanas_published_types(tmp_path):
    modules = Path(require(Path(__file__).absolute().parents[2] / "build/grafana/node_modules"))
    kinds = {"timeseries": "TimeSeries", "stat": "Stat", "heatmap": "Heatmap", "table": "Table"}
    schema = modules / "@grafana/schema/dist/esm"
    lines = [
        f'import * as grafana from "{schema}/index.gen";',
        f'import * as common from "{schema}/common/common.gen";',
        *(
            f'import * as {kind} from "{schema}/raw/composable/{kind}/panelcfg/x/{name}PanelCfg_types.gen";'
            for kind, name in kinds.items()
        ),
        # JSON spells an enum as its value.
        "type Json<T> = T extends string ? `${T}` : T extends object ? {[K in keyof T]: Json<T[K]>} : T;",
    ]
    custom = {"timeseries": "common.GraphFieldConfig", "table": "Partial<common.TableFieldOptions>"}
    for board in BOARDS.values():
        # The generator writes an interval variable's three settings on every variable, and Grafana ignores them.
        variables = [{key: each[key] for key in each if "auto" not in key} for each in board["templating"]["list"]]
        checks = [(board | {"templating": {"list": variables}}, "grafana.Dashboard")]
        for panel in (panel for panel in board["panels"] if panel["type"] != "row"):
            checks.append((panel["options"], f"{panel['type']}.Options"))
            if settings := panel.get("fieldConfig", {}).get("defaults", {}).get("custom"):
                checks.append((settings, custom[panel["type"]]))
        lines += [f"({json.dumps(value, indent=1)}) satisfies Json<{kind}>;" for value, kind in checks]
    (tmp_path / "check.ts").write_text("\n".join(lines))
    compiler = [require("node"), modules / "typescript/bin/tsc", "--noEmit", "--strict", "--skipLibCheck"]
    done = subprocess.run([*compiler, tmp_path / "check.ts"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:3000]


def test_the_lines_for_remote_read_are_the_same_everywhere():
    (wanted,) = yaml.safe_load(remote_read_lines())["remote_read"]
    notice = BOARDS["logsketch-web"]["panels"][0]["fieldConfig"]["defaults"]["noValue"]
    assert yaml.safe_load(notice[notice.index("remote_read:") :]) == {"remote_read": [wanted]}
    for path in (FOLDER.parent / "prometheus.yml", DOCS / "grafana.md"):
        assert remote_read_lines() in path.read_text()
    assert prometheus_lines(Settings()) == remote_read_lines()
    assert "authorization" in yaml.safe_load(prometheus_lines(Settings(http=Http(token="t"))))["remote_read"][0]


def test_every_panel_and_variable_gets_data_from_the_demo(tmp_path):
    demo, names = tmp_path / "demo", BOARDS.keys() - {"logsketch-slo"}
    with serving("demo", "--dir", demo, "--days", 1, "--rate", 5) as host:
        peer = f'url = "http://{host}"\ninterval = "1s"\ntoken_file = "demo/store/token"\n'
        (tmp_path / "hub.toml").write_text(f'store = "hub"\n[[peer]]\n{peer}')
        with (
            serving("run", "--config", tmp_path / "hub.toml") as hub,
            Prometheus(tmp_path / "p", host, hub, history=f"http://{host}") as real,
        ):
            with (demo / "access.log").open("a") as log:
                log.write("a line that does not parse\n")
            waiting = {
                each[:2]
                for name in names
                for each in dashboard_queries(name, "2d", "2d", route=".*")
                if name != "logsketch-route"
            }

            def still_empty():
                waiting.difference_update([each for each in waiting if real.ask("query", query=each[1])])
                return {title for title, _ in waiting}

            eventually(lambda: not still_empty(), 30)
            for variable in (
                each for name in names for each in BOARDS[name]["templating"]["list"] if each.get("regex")
            ):
                query = re.sub(r"\$\w+", ".*", variable["query"].replace("$__range", "2d"))
                assert real.ask("query", query=query.removeprefix("query_result")), query
