"""From messages to templates and their text, and an exception's origin."""

import json
import random
import string

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logsketch.sketches.messages.labels import labels
from logsketch.sketches.messages.template import Template
from logsketch.tailer.enrich.messages import template_of
from logsketch.tailer.parsing import Context, End
from support.parsing import as_bytes, only, parser_for

PATTERN = "%d %p %c - %m%n"
START = "2026-03-10 12:00:00,000 ERROR com.shop.Cart - "


def parse(lines, **source):
    return parser_for(lines, **source).parse(as_bytes(lines), Context(), End.FINAL)


def merged(messages):
    templates = {}
    for template in map(template_of, messages):
        templates[template.fingerprint] = template.merged(templates.get(template.fingerprint, template))
    return templates


def texts(*messages):
    parsed = parse([START + message for message in messages], format=PATTERN)
    known = labels(merged(parsed.messages))
    return [known[fingerprint] for fingerprint in parsed.events[0].dimensions["message"].tolist()]


@pytest.mark.parametrize(
    ("message", "template"),
    [
        ("Sent 17 rows to 10.0.0.5:5432.", "Sent {} rows to {}."),
        ("No bean named 'cart' in [shop [eu]]", "No bean named '{}' in [{}]"),
        ('Can\'t find "a b" for mona@example.org: gone', 'Can\'t find "{}" for {}: gone'),
        ("Retrying with mode=fast, session:abc (attempt 3)", "Retrying with mode={}, session:{} (attempt {})"),
        (r"Cannot open C:\new\a.txt or /tmp/a", "Cannot open {} or {}"),
        ("Saved Order(mona, paid) as {a: {b: c}}", "Saved Order({}) as {}"),
        ("Token is rXkQzPwLmNbVcTgHjKsDfQwZ", "Token is {}"),
        ("Copied 1,250,000 bytes", "Copied {} bytes"),
        ("订单12345支付失败、耗时30ms", "订单{}支付失败、耗时{}"),
        ("调用【库存】超时 user=张三、重试", "调用【{}】超时 user={}、重试"),
        ("Bad request, referer: http://example.org/", "Bad request"),
    ],
)
def test_variable_parts(message, template):
    assert texts(message) == [template]


@pytest.mark.parametrize("shift", range(0, 70, 3))
def test_a_template_does_not_depend_on_where_its_words_fall(shift):
    lead = "a " * (shift // 2) + "Sent" + "s" * (shift % 2)
    parsed = parse([f"{START}{lead} the rows abc17 to  mode=fast lane and=  all 7"] * 3, format=PATTERN)
    assert parsed.messages == [f"{lead} the rows {{}} to  mode={{}} lane and=  all {{}}"]


def test_marks_that_vary_make_no_variable():
    assert set(texts("[a]: Stopped", "[b] Stopped")) == {"[{}] Stopped"}


@pytest.mark.parametrize(
    "message", ["用户张三的订单17支付失败", "Zahlung für 'a' 17 geändert", "Open \\u0041 and é1 😀"]
)
def test_json_escapes_change_no_fingerprint(message):
    record = {"@timestamp": "2026-03-10T12:00:00Z", "level": "WARN", "message": message}
    escaped = json.dumps(record).replace("'", "\\u0027")
    assert only(escaped)["message"] == only(json.dumps(record, ensure_ascii=False))["message"]


def test_json_messages_end_with_their_first_line():
    record = {"@timestamp": "2026-03-10T12:00:00Z", "level": "WARN", "message": 'No user "mona" in 3 ms\nsecond line'}
    assert parse(json.dumps(record)).messages == ['No user "{}" in {} ms']


@pytest.mark.parametrize(
    "sentence",
    ["Password reset for {} by support", "{} logged in", "Welcome back, {}!", "Benutzer {} wurde angemeldet"],
)
def test_a_thousand_names_give_one_template(sentence):
    rng = random.Random(1)
    names = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 9))) for _ in range(996)]
    names += ["Mark", "test", "José", "O'Brien"]
    assert set(texts(*map(sentence.format, names))) == {sentence}


def test_names_of_any_length_have_one_fingerprint():
    names = ("mona", "Otto Meyer", "Ana de la Cruz", "user17")
    assert len({only(f"{START}Card declined for {name} at checkout", format=PATTERN)["message"] for name in names}) == 1


@pytest.mark.parametrize("sentence", ["Benutzer {} wurde angemeldet", "Пользователь {} вошёл", "用户{}登录成功"])
def test_no_fingerprint_singles_out_a_name_in_another_language(sentence):
    rng = random.Random(1)

    def word():
        return "".join(rng.choices(string.ascii_lowercase, k=7))

    messages = [sentence.format(f"{word()} {word()}".title() if n % 2 else word()) for n in range(2000)]
    assert len(merged(messages)) <= 128
    assert set(texts(*messages)) == {sentence}


@pytest.mark.parametrize(
    ("sentence", "letters"),
    [
        ("用户{}登录成功", "王李张刘陈杨黄赵伟芳娜敏静丽强磊军洋勇艳"),
        ("{}的订单支付失败、余额不足", "王李张刘陈杨黄赵伟芳娜敏静丽强磊军洋勇艳"),
        ("ユーザー{}がログインしました", "佐藤鈴木高橋田中太郎花子さくらアンジ"),
        ("ผู้ใช้{}เข้าสู่ระบบสำเร็จ", ["สม", "ชาย", "วิ", "ภา", "ณรงค์", "ศรี", "ชัย", "พร"]),
        ("Password reset for {} by support", "王李张刘陈杨黄赵伟芳娜敏静丽强磊军洋勇艳"),
    ],
)
def test_names_in_text_without_spaces_leave_no_trace_in_a_fingerprint(sentence, letters):
    rng = random.Random(1)
    messages = [sentence.format("".join(rng.choices(letters, k=rng.randint(2, 4)))) for _ in range(1000)]
    assert len(merged(messages)) == 1
    assert set(texts(*messages)) == {sentence}


def test_a_few_ordinary_words_after_a_naming_word_are_names():
    names = ("orders", "customers", "stock", "zebra")
    assert set(texts(*(f"Updated size of table {name} to 2" for name in names))) == {"Updated size of table {} to {}"}


@pytest.mark.parametrize(
    "messages",
    [
        ["maxSessionTimeout set to 1", "minSessionTimeout set to 1", "autopurge.purgeInterval set to 1"],
        ["zookeeper.pathStats.delay = 5", "zookeeper.maxBatchSize = 5", "job17", "a1 -> b2"],
        ["Using ShuffleConsumer: a.B@17", "Using ProcessTree: a.B@18"],
        ["Cleaning accumulator 17", "Cleaning compressor 18"],
        ["订单1支付失败", "订单2支付成功", "订单3未支付", "订单4已支付", "接続できません", "接続できました"],
        ["Login failure; uid=0 euid=0 tty=ssh", "Login failure; uid=0 euid=0 tty=ssh user=mona"],
    ],
)
def test_keys_settings_and_marks_keep_messages_apart(messages):
    assert len(set(texts(*messages))) == len(messages)


@pytest.mark.parametrize(
    "messages",
    [
        ["Submitting stage 1 (Rows[1] at count), which is ready", "Submitting stage 2 (*(1) Project [id]"],
        ["Server environment:os.name=Linux", "Server environment:app.version=3, built on Monday"],
        ["mona.meier logged in", "will.smith logged in", "otto_meyer logged in"],
    ],
)
def test_data_is_no_part_of_a_fingerprint(messages):
    parsed = parse([START + message for message in messages], format=PATTERN)
    assert len(merged(parsed.messages)) == 1


def test_different_messages_stay_apart():
    messages = [f"Connection {verb}" for verb in ("opened", "closed", "refused", "reset", "lost", "established")]
    messages += ["Job FAILED", "Job SUCCEEDED", "Zahlung fehlgeschlagen", "Zahlung erfolgreich"]
    assert texts(*messages) == messages
    assert len(set(texts("Order 1 2 was sent to the client", "Order 3 not was sent to the client"))) == 2


@pytest.mark.parametrize("gap", [[0, [" "]], [2, [""], []]])
def test_a_gap_that_could_not_be_shown_is_not_decoded(gap):
    with pytest.raises(msgspec.ValidationError):
        msgspec.msgpack.decode(msgspec.msgpack.encode([[], [gap]]), type=Template)


WORDS = st.sampled_from(["user", "failed", "for", "test", "OPEN", "CLOSED", "mona", "otto", "=", "{}", ",", "(", "  "])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(WORDS, max_size=6).map(" ".join), max_size=30), st.randoms(use_true_random=False))
def test_neither_order_nor_hosts_matter(messages, rng):
    whole = merged(messages)
    rng.shuffle(messages)
    first, second = merged(messages[::2]), merged(messages[1::2])
    joined = first | {key: template.merged(first.get(key, template)) for key, template in second.items()}
    assert joined == whole
    assert labels(joined) == labels(whole)


JDK, SPRING = "\tat java.base/java.util.Objects.hash(Objects.java:1)", "\tat org.springframework.web.A.b(A.java:2)"
CART, PAY = "\tat app//com.shop.Cart.total(Cart.java:17)", "\tat com.shop.Pay$$SpringCGLIB$$0.charge(<generated>)"
THROWN, CAUSED = "java.lang.IllegalStateException: no", "Caused by: java.lang.NullPointerException"


@pytest.mark.parametrize(
    ("trace", "origin"),
    [
        ([THROWN, JDK, SPRING, CART, PAY], "com.shop.Cart.total"),
        ([THROWN, CART, CAUSED, JDK, PAY, "\t... 3 more"], "com.shop.Pay.charge"),
        ([THROWN, CART, CAUSED, JDK, "\t... 3 more"], "com.shop.Cart.total"),
        ([THROWN, CART, "Wrapped by: java.lang.RuntimeException", PAY], "com.shop.Cart.total"),
        ([THROWN, JDK, "\tSuppressed: java.io.IOException", "\t" + CART], None),
        ([THROWN, JDK, SPRING], None),
    ],
)
def test_origin(trace, origin):
    assert only([START + "failed", *trace], format=PATTERN)["origin"] == origin
    record = {"@timestamp": "2026-03-10T12:00:00Z", "level": "ERROR", "message": "x", "stack_trace": "\n".join(trace)}
    assert only(json.dumps(record))["origin"] == origin


def log4j_thrown(frames, *causes):
    steps = [{"class": name, "method": method, "line": 1} for name, _, method in (f.rpartition(".") for f in frames)]
    return {"name": "a.BadException", "cause": log4j_thrown(*causes) if causes else None, "extendedStackTrace": steps}


def logback_thrown(frames, *causes):
    steps = [{"className": name, "methodName": method} for name, _, method in (f.rpartition(".") for f in frames)]
    return {"className": "a.BadException", "stepArray": steps, "cause": logback_thrown(*causes) if causes else None}


def tomcat_thrown(*traces):
    return [line for frames in traces for line in ("a.BadException: no", *(f" {frame}(A.java:1)" for frame in frames))]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("member", "thrown"), [("thrown", log4j_thrown), ("throwable", logback_thrown), ("throwable", tomcat_thrown)]
)
@pytest.mark.parametrize(
    ("traces", "origin"),
    [
        ([["java.util.Objects.hash", "com.shop.Cart.total", "com.shop.Pay.charge"]], "com.shop.Cart.total"),
        (
            [["com.shop.Cart.total"], ["com.shop.A.b"], ["java.io.File.open", "com.shop.Pay.<init>"]],
            "com.shop.Pay.<init>",
        ),
        ([["com.shop.Cart.total"], ["java.io.File.open"]], "com.shop.Cart.total"),
        ([["java.io.File.open"], []], None),
    ],
)
def test_origin_from_frames_in_an_array(traces, origin, member, thrown, indent):
    record = {"@timestamp": "2026-03-10T12:00:00Z", "level": "ERROR", "message": "x", member: thrown(*traces)}
    assert only(json.dumps(record, indent=indent))["origin"] == origin
