"""Where the text of templates goes, and who sees it."""

import json
import random
import string
from urllib.request import Request, urlopen

import pytest

from logsketch.config.settings import Settings
from logsketch.config.times import DAY
from logsketch.sketches.messages import texts
from logsketch.sketches.store import attachments
from logsketch.sketches.store.store import Store
from logsketch.tailer.enrich.messages import template_of
from logsketch.tailer.enrich.texts import TextCollector
from support.clock import Clock
from support.programs import logsketch, query
from support.prometheus import serving

SENTENCE = "Card declined for {} at checkout"


def ingest(folder, host, messages, keep_text=False, day=10):
    """The host's store."""
    log, config = folder / f"{host}-{day}.log", folder / f"{host}.toml"
    log.write_text("".join(f"2026-03-{day} 12:00:00,000 ERROR [{host}] a.Cart - {text}\n" for text in messages))
    config.write_text(f'store = "{host}"\nhost = "{host}"\nmessages.keep_text = {json.dumps(keep_text)}')
    logsketch("ingest", "--config", config, "--timezone", "UTC", log)
    return folder / host


def counts(rows):
    return {row["message"]: row["events"] for row in rows}


def by_message(store, *options):
    return counts(query(store, "app", "--by", "message", *options))


def test_a_thousand_names_leave_one_row_and_no_trace(tmp_path):
    rng = random.Random(1)
    names = ["".join(rng.choices(string.ascii_lowercase, k=9)) for _ in range(1000)]
    store = ingest(tmp_path, "web1", map(SENTENCE.format, names))
    assert by_message(store) == {SENTENCE: 1000}
    stored = b"".join(path.read_bytes() for path in store.iterdir())
    assert [name for name in names if name.encode() in stored] == []

    ingest(tmp_path, "web1", [SENTENCE.format("mona"), "Gateway timed out after 30 s"], day=11)
    assert by_message(store, "--new", "--since", "2026-03-11") == {"Gateway timed out after {} s": 1}
    assert by_message(store, "--where", f"message={SENTENCE}") == {SENTENCE: 1001}


@pytest.mark.parametrize("keep_text", [False, True])
def test_text_reaches_a_hub_only_if_it_is_kept(tmp_path, keep_text):
    names = {"a": "mona", "b": "otto"}
    first, second = (ingest(tmp_path, host, [SENTENCE.format(names[host])], keep_text) for host in names)
    logsketch("export", "--store", first, "--to", snapshot := tmp_path / "a.lsk")
    logsketch("merge", "--store", tmp_path / "hub", snapshot, second)
    assert by_message(tmp_path / "hub") == {SENTENCE if keep_text else template_of(SENTENCE).fingerprint: 2}


def test_http_gives_text_only_for_the_token(tmp_path):
    store = ingest(tmp_path, "web1", [message := SENTENCE.format("mona")])
    with serving("run", "--store", store) as daemon:

        def ask(**headers):
            with urlopen(Request(f"http://{daemon}/api/query?dataset=app&by=message", headers=headers)) as response:
                return response.read().decode()

        assert message in ask(Authorization=f"Bearer {(store / 'token').read_text().strip()}")
        assert template_of(message).fingerprint in (anonymous := ask())
        assert "mona" not in anonymous


def test_a_message_that_comes_again_renews_its_text(tmp_path, monkeypatch):
    clock, collector = Clock(monkeypatch), TextCollector(Settings().messages)
    with Store.create(Settings(store=tmp_path)) as store, store.write() as tx:
        for messages in (["Cache opened", "Cache lost"], ["Cache opened"]):
            collector.add(messages)
            collector.commit(tx, clock.wait(DAY))
            collector.clear()
        attachments.expire(tx, clock.wait(texts.LIFETIME))
        assert set(texts.message_labels(tx, private=True).values()) == {"Cache opened"}


def test_text_expires_and_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(texts, "MAX_TEXTS", 2)
    clock = Clock(monkeypatch)
    with Store.create(Settings(store=tmp_path)) as store, store.write() as tx:
        for message in ("Cache opened", "Cache closed", "Cache opened", "Cache lost"):
            template = template_of(message)
            texts.save(tx, {template.fingerprint: template}, keep_text=False, now=clock.wait(DAY))
        assert set(texts.message_labels(tx, private=True).values()) == {"Cache opened", "Cache lost"}
        attachments.expire(tx, clock.wait(texts.LIFETIME))
        assert set(texts.message_labels(tx, private=True).values()) == {"Cache lost"}
