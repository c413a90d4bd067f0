import zipfile

import pytest

from logsketch.config.errors import UsageError

PATTERN = "%d %-5p [%t] %c - %m%n"


def read(logs):
    return {path: (log.type, *log.formats) for path, log in logs.items() if not log.left_out}


def server(*valves):
    """A server.xml with one valve in the engine, one in the first host and one in the second, where given."""
    engine, first, second = (
        f'<Valve className="org.apache.catalina.valves.AccessLogValve" {valve}/>' if valve else ""
        for valve in (*valves, "", "")[:3]
    )
    return f"""<Server><Service><Engine>{engine}
        <Host name="localhost">{first}</Host><Host name="shop.example.com">{second}</Host>
    </Engine></Service></Server>"""


def test_tomcat_valves(discover, write):
    write("base/conf/catalina.properties", "access.dir=@ROOT@/elsewhere")
    logs = discover(
        "base/conf/server.xml",
        server(
            "", 'prefix="all" suffix=".txt"', 'directory="${access.dir}" rotatable="false" pattern="%t &quot;%r&quot;"'
        ),
    )
    assert read(logs) == {
        "base/logs/all.[0-9]*.txt": ("tomcat", '%h %l %u %t "%r" %s %b'),
        "elsewhere/access_log": ("tomcat", '%t "%r"'),
    }
    assert [log.vhost for log in logs.values()] == [None, "shop.example.com"]


def test_a_json_valve_keeps_the_type_that_gives_its_unit(discover):
    text = server('rotatable="false"').replace(".AccessLogValve", ".JsonAccessLogValve")
    assert read(discover("conf/server.xml", text)) == {"logs/access_log": ("tomcat",)}


def test_an_engines_valve_already_has_its_hosts_requests(discover):
    logs = discover("conf/server.xml", server('prefix="engine"', 'prefix="host" pattern="combined"'))
    assert list(read(logs)) == ["logs/engine.[0-9]*"]


def test_the_unit_of_tomcats_durations_is_never_guessed(discover, tmp_path):
    text = server('pattern="%t %D" rotatable="false"')
    assert "-D tomcat.version=N" in discover("conf/server.xml", text)["logs/access_log"].left_out
    assert read(discover("conf/server.xml", text, **{"tomcat.version": "10.1"}))["logs/access_log"][0] == "tomcat"
    assert read(discover("tomcat-8.5/conf/server.xml", text))["tomcat-8.5/logs/access_log"][0] == "tomcat9"
    (tmp_path / "lib").mkdir()
    with zipfile.ZipFile(tmp_path / "lib/catalina.jar", "w") as jar:
        jar.writestr("org/apache/catalina/util/ServerInfo.properties", "server.number=9.0.98.0")
    assert read(discover("conf/server.xml", text))["logs/access_log"][0] == "tomcat9"


SAME_IN_EVERY_SYNTAX = {
    "log4j2.xml": f"""
        <?xml version="1.0"?>
        <Configuration xmlns="https://logging.apache.org/xml/ns">
          <Properties><Property name="dir">${{sys:dir:-@ROOT@/logs}}</Property></Properties>
          <Appenders>
            <Console name="out"><PatternLayout pattern="%d %m%n"/></Console>
            <RollingFile name="main" fileName="${{dir}}/app.log" filePattern="${{dir}}/app-%d-%i.log.gz">
              <PatternLayout><Pattern>{PATTERN}</Pattern></PatternLayout>
            </RollingFile>
            <File name="errors" fileName="${{dir}}/errors.log">
              <ThresholdFilter level="error"/><PatternLayout pattern="{PATTERN}"/>
            </File>
            <File name="audit" fileName="${{dir}}/audit.log"><PatternLayout pattern="%d %m%n"/></File>
            <Async name="later"><AppenderRef ref="main"/></Async>
          </Appenders>
          <Loggers>
            <AsyncLogger name="audit" additivity="false"><AppenderRef ref="audit"/></AsyncLogger>
            <Root level="info"><AppenderRef ref="out"/><AppenderRef ref="errors"/><AppenderRef ref="later"/></Root>
          </Loggers>
        </Configuration>
    """,
    "log4j2-strict.xml": f"""
        <Configuration strict="true">
          <Appenders>
            <Appender type="File" name="errors" fileName="@ROOT@/logs/errors.log">
              <Filter type="ThresholdFilter" level="error"/><Layout type="PatternLayout" pattern="{PATTERN}"/>
            </Appender>
            <Appender type="File" name="main" fileName="@ROOT@/logs/app.log">
              <Layout type="PatternLayout" pattern="{PATTERN}"/>
            </Appender>
            <Appender type="File" name="audit" fileName="@ROOT@/logs/audit.log">
              <Layout type="PatternLayout" pattern="%d %m%n"/>
            </Appender>
          </Appenders>
          <Loggers>
            <Logger name="audit" additivity="false"><AppenderRef ref="audit"/></Logger>
            <Root level="info"><AppenderRef ref="errors"/><AppenderRef ref="main"/></Root>
          </Loggers>
        </Configuration>
    """,
    "log4j2.yaml": f"""
        Configuration:
          status: off
          Properties:
            Property: {{name: dir, value: "@ROOT@/logs"}}
          Appenders:
            File:
              - name: errors
                fileName: ${{dir}}/errors.log
                ThresholdFilter: {{level: error}}
                PatternLayout: {{pattern: "{PATTERN}"}}
              - name: audit
                fileName: ${{dir}}/audit.log
                PatternLayout: {{Pattern: "%d %m%n"}}
            Appender:
              type: RollingFile
              name: main
              fileName: ${{dir}}/app.log
              Layout: {{type: PatternLayout, pattern: "{PATTERN}"}}
          Loggers:
            Logger:
              - {{name: audit, additivity: false, AppenderRef: {{ref: audit}}}}
            Root:
              level: info
              AppenderRef: [{{ref: errors}}, {{ref: main}}]
    """,
    "log4j2.properties": f"""
        property.logDir = @ROOT@${{sys:file.separator}}logs
        appender.errors.type = File
        appender.errors.name = Errors
        appender.errors.fileName = ${{logDir}}/errors.log
        appender.errors.filter.only.type = ThresholdFilter
        appender.errors.filter.only.level = error
        appender.errors.layout.type = PatternLayout
        appender.errors.layout.pattern = {PATTERN}
        appender.main.type = RollingFile
        appender.main.name = Main
        appender.main.fileName = ${{logDir}}/app.log
        appender.main.layout.type = PatternLayout
        appender.main.layout.pattern = %d %-5p \\
            [%t] %c - %m%n
        appender.audit.type = File
        appender.audit.name = Audit
        appender.audit.fileName = ${{logDir}}/audit.log
        appender.audit.layout.type = PatternLayout
        appender.audit.layout.pattern = %d %m%n
        logger.a = info, Audit
        logger.a.name = audit
        logger.a.additivity = false
        rootLogger.level = info
        rootLogger.appenderRef.one.ref = Errors
        rootLogger.appenderRef.two.ref = Main
    """,
    "log4j.properties": f"""
        log.dir=@ROOT@/logs
        shop.root.logger=INFO, errors
        log4j.rootLogger=${{shop.root.logger}}, main
        log4j.logger.audit=, audit
        log4j.additivity.audit=false
        log4j.appender.errors=org.apache.log4j.FileAppender
        log4j.appender.errors.File=${{log.dir}}/errors.log
        log4j.appender.errors.Threshold=ERROR
        log4j.appender.errors.layout=org.apache.log4j.PatternLayout
        log4j.appender.errors.layout.ConversionPattern={PATTERN}
        log4j.appender.main=org.apache.log4j.DailyRollingFileAppender
        log4j.appender.main.File=${{log.dir}}/app.log
        log4j.appender.main.layout=org.apache.log4j.EnhancedPatternLayout
        log4j.appender.main.layout.ConversionPattern={PATTERN}
        log4j.appender.audit=org.apache.log4j.FileAppender
        log4j.appender.audit.file=${{log.dir}}/audit.log
        log4j.appender.audit.layout=org.apache.log4j.PatternLayout
        log4j.appender.audit.layout.conversionPattern=%d %m%n
    """,
    "log4j.xml": f"""
        <!DOCTYPE log4j:configuration SYSTEM "log4j.dtd">
        <log4j:configuration xmlns:log4j="http://jakarta.apache.org/log4j/">
          <appender name="errors" class="org.apache.log4j.FileAppender">
            <param name="File" value="@ROOT@/logs/errors.log"/>
            <layout class="org.apache.log4j.PatternLayout"><param name="ConversionPattern" value="{PATTERN}"/></layout>
            <filter class="org.apache.log4j.varia.LevelRangeFilter"><param name="LevelMin" value="ERROR"/></filter>
          </appender>
          <appender name="main" class="org.apache.log4j.RollingFileAppender">
            <param name="File" value="@ROOT@/logs/app.log"/>
            <layout class="org.apache.log4j.PatternLayout"><param name="ConversionPattern" value="{PATTERN}"/></layout>
          </appender>
          <appender name="audit" class="org.apache.log4j.FileAppender">
            <param name="File" value="@ROOT@/logs/audit.log"/>
            <layout class="org.apache.log4j.PatternLayout"><param name="ConversionPattern" value="%d %m%n"/></layout>
          </appender>
          <category name="audit" additivity="false"><appender-ref ref="audit"/></category>
          <root><priority value="info"/><appender-ref ref="errors"/><appender-ref ref="main"/></root>
        </log4j:configuration>
    """,
    "logback.xml": f"""
        <configuration>
          <variable name="dir" value="@ROOT@/logs"/>
          <appender name="errors" class="ch.qos.logback.core.FileAppender">
            <file>${{dir}}/errors.log</file>
            <filter class="ch.qos.logback.classic.filter.ThresholdFilter"><level>ERROR</level></filter>
            <encoder><pattern>{PATTERN}</pattern></encoder>
          </appender>
          <appender name="main" class="ch.qos.logback.core.rolling.RollingFileAppender">
            <file>${{dir}}/app.log</file>
            <encoder class="ch.qos.logback.classic.encoder.PatternLayoutEncoder"><pattern>{PATTERN}</pattern></encoder>
          </appender>
          <appender name="audit" class="ch.qos.logback.core.FileAppender">
            <file>${{dir}}/audit.log</file><encoder><pattern>%d %m%n</pattern></encoder>
          </appender>
          <logger name="audit" additivity="false"><appender-ref ref="audit"/></logger>
          <root level="info"><appender-ref ref="errors"/><appender-ref ref="main"/></root>
        </configuration>
    """,
}


@pytest.mark.parametrize("name", SAME_IN_EVERY_SYNTAX)
def test_log4j_syntaxes(discover, name):
    logs = discover(name, SAME_IN_EVERY_SYNTAX[name])
    assert read(logs) == {"logs/app.log": ("log4j", PATTERN), "logs/audit.log": ("log4j", "%d %m%n")}
    assert "repeats lines of" in logs["logs/errors.log"].left_out


def log4j2(*appenders):
    """Each appender is its attributes and its content. All of them belong to the root logger."""
    listed = "".join(f'<RollingFile name="{n}" {a}>{content}</RollingFile>' for n, (a, content) in enumerate(appenders))
    references = "".join(f'<AppenderRef ref="{n}"/>' for n in range(len(appenders)))
    return f"<Configuration><Appenders>{listed}</Appenders><Loggers><Root>{references}</Root></Loggers></Configuration>"


LAYOUT = f'<PatternLayout pattern="{PATTERN}"/>'


def test_files_that_split_the_levels_are_all_read(discover):
    below_warn = '<Filters><ThresholdFilter level="warn" onMatch="DENY" onMismatch="NEUTRAL"/></Filters>'
    text = log4j2(
        ('fileName="@ROOT@/info.log"', below_warn + LAYOUT),
        ('fileName="@ROOT@/warn.log"', '<LevelMatchFilter level="warn"/>' + LAYOUT),
        ('fileName="@ROOT@/error.log"', '<LevelRangeFilter minLevel="fatal" maxLevel="error"/>' + LAYOUT),
    )
    assert list(read(discover("log4j2.xml", text))) == ["info.log", "warn.log", "error.log"]


@pytest.mark.parametrize("test", ['MarkerFilter marker="AUDIT"', 'RegexFilter regex=".*audit.*"'])
def test_filters_on_content_split_the_events(discover, test):
    text = log4j2(
        ('fileName="@ROOT@/errors.log"', '<ThresholdFilter level="error"/>' + LAYOUT),
        ('fileName="@ROOT@/app.log"', f'<{test} onMatch="DENY" onMismatch="NEUTRAL"/>' + LAYOUT),
        ('fileName="@ROOT@/audit.log"', f'<{test} onMatch="ACCEPT" onMismatch="DENY"/>' + LAYOUT),
    )
    assert list(read(discover("log4j2.xml", text))) == ["app.log", "audit.log"]


def test_a_failover_and_the_arbiters_choice_are_followed(discover):
    text = f"""<Configuration><Appenders>
        <Select>
          <SystemPropertyArbiter propertyName="env" propertyValue="dev">
            <File name="main" fileName="@ROOT@/dev.log">{LAYOUT}</File>
          </SystemPropertyArbiter>
          <DefaultArbiter><File name="main" fileName="@ROOT@/app.log">{LAYOUT}</File></DefaultArbiter>
        </Select>
        <File name="spare" fileName="@ROOT@/spare.log">{LAYOUT}</File>
        <Failover name="safe" primary="main"><Failovers><AppenderRef ref="spare"/></Failovers></Failover>
    </Appenders><Loggers><Root><AppenderRef ref="safe"/></Root></Loggers></Configuration>"""
    assert list(read(logs := discover("log4j2.xml", text))) == ["app.log", "spare.log"]
    assert "-D env=dev" in logs["dev.log"].left_out
    assert list(read(discover("log4j2.xml", text, env="dev"))) == ["dev.log", "spare.log"]


@pytest.mark.parametrize(
    ("rolled", "archives"),
    [
        ("%d{yyyy-MM}/%d{yyyy-MM-dd}.log.gz", ["[0-9]*/[0-9]*.log.gz"]),
        ("%d{yyyy/MM}/app-%i.log", ["[0-9]*/[0-9]*/app-[0-9]*.log"]),
        ("$${date:yyyy-MM}/app-%d{MM-dd}.log", ["*/app-*.log"]),
        ("app-%i.log", ["app-[0-9]*.log"]),
        ("app-%d{yyyy-MM-dd}-%i.log.gz", []),
    ],
)
def test_rotated_files_are_named_where_they_would_be_missed(discover, tmp_path, rolled, archives):
    logs = discover("log4j2.xml", log4j2((f'fileName="@ROOT@/app.log" filePattern="@ROOT@/{rolled}"', LAYOUT)))
    assert logs["app.log"].archives == [f"{tmp_path}/{archive}" for archive in archives]


def test_a_json_configuration_may_have_comments(discover):
    text = """// One file.
        {"configuration": {"appenders": {"File": {
            "name": "main", /* in "logs",
            beside the others */ "fileName": "@ROOT@/a.log",
            "PatternLayout": {"pattern": "%d // %p /* %m */%n"}}},  // no comment inside a string
        "loggers": {"root": {"level": "info", "AppenderRef": {"ref": "main"}}}}}
    """
    assert read(discover("log4j2.json", text)) == {"a.log": ("log4j", "%d // %p /* %m */%n")}


def test_json_is_preferred_to_the_same_events_as_text(discover):
    text = log4j2(('fileName="@ROOT@/a.log"', LAYOUT), ('fileName="@ROOT@/a.json"', "<JsonTemplateLayout/>"))
    assert read(discover("log4j2.xml", text)) == {"a.json": ("json",)}


@pytest.mark.parametrize(
    ("attributes", "pattern"),
    [
        ('filePattern="@ROOT@/app-%d{yyyy-MM-dd}-%i.log.gz"', "app-[0-9]*.log"),
        ('fileName="@ROOT@/$${date:yyyy-MM}/app.log"', "*/app.log"),
        ('fileName="${sys:given}/app.log"', "given/app.log"),
        ('fileName="${env:LOGSKETCH_UNSET:-${sys:given}}/app.log"', "given/app.log"),
        ('fileName="logs/app.log"', "shop/logs/app.log"),
    ],
)
def test_log4j_file_names(discover, write, tmp_path, attributes, pattern):
    write("shop/logs/app.log", "")
    logs = discover("shop/WEB-INF/classes/log4j2.xml", log4j2((attributes, LAYOUT)), given=f"{tmp_path}/given")
    assert list(read(logs)) == [pattern]


@pytest.mark.parametrize(
    ("attributes", "layout", "reason"),
    [
        ('fileName="${sys:logs.dir}/a.log"', LAYOUT, "-D logs.dir=VALUE"),
        ('fileName="${env:PATH}/a.log"', LAYOUT, "-D PATH=VALUE"),
        ('fileName="/a.log"', '<PatternLayout pattern="%p %m%n"/>', "add %d"),
        ('fileName="/a.log"', "", "add %d"),
        ('fileName="/a.log"', '<PatternLayout pattern="%d %wibble%n"/>', "%wibble"),
        ('fileName="/a.log"', "<XmlLayout/>", "xmllayout"),
    ],
)
def test_what_cannot_be_read_says_why(discover, attributes, layout, reason):
    (log,) = discover("log4j2.xml", log4j2((attributes, layout))).values()
    assert reason in log.left_out


def test_variables_defined_in_a_circle(discover):
    text = "a=${b}${b}\nb=${a}${a}\nlog4j.rootLogger=,x\nlog4j.appender.x=FileAppender\nlog4j.appender.x.File=${a}"
    (log,) = discover("log4j.properties", text).values()
    assert "is not set" in log.left_out


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("log4j2.xml", "<Configuration>\n<Appenders>\n</Configuration>", "mismatched tag: line 3"),
        ("log4j2.yaml", "Configuration:\n  a: [b", "line 2"),
        ("web.xml", "<web-app/>", "expected Apache's main configuration"),
        ("access.log", '192.0.2.1 - - [10/Mar/2026:12:00:00 +0000] "GET /" 200 1', "expected Apache's main"),
    ],
)
def test_files_that_are_something_else(discover, name, text, message):
    with pytest.raises(UsageError, match=message):
        discover(name, text)
