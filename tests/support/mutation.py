"""Mutates payloads under their compression, and uses those that pass the checks as a hub would.

Run as `python -m support.mutation SEED ROUNDS`. It prints how many were accepted and refused; anything else is a fault.
"""

import sys
from dataclasses import replace
from functools import partial
from random import Random

import msgpack
import zstandard

from logsketch.config.settings import Settings
from logsketch.config.sketching import Sketches
from logsketch.config.times import HOUR
from logsketch.sketches.batch import Delta
from logsketch.sketches.editing import edited
from logsketch.sketches.fleet.frames import Row
from logsketch.sketches.fleet.sketch_validation import Unsound
from logsketch.sketches.fleet.soundness import RowChecker
from logsketch.sketches.periods import Level, Period
from logsketch.sketches.sample.encoding import is_sampled
from logsketch.sketches.store.merger import merge_deltas
from logsketch.sketches.summary.cells import Cells
from logsketch.sketches.summary.decoding import decode
from logsketch.sketches.summary.encoding import encode
from logsketch.sketches.tables import tabulate

from .traffic import estimation_of, random_events

SETTINGS = Settings(timezone="Asia/Kolkata", sketches=Sketches(keep={"browser": 2}, pin={"route": ("/page/2x",)}))
ODDITIES = [None, True, -1, 0, 1, 255, 1 << 31, (1 << 63) - 1, (1 << 64) - 1, 0.5, "", "host", b"", [], {}, [[]], [0]]


def mutated(random, thing):
    """Msgpack objects with one change somewhere in them."""
    if isinstance(thing, list) and thing and random.random() < 0.97:
        place = random.randrange(len(thing))
        middle = random.choices([[mutated(random, thing[place])], [], [thing[place]] * 2], [30, 1, 1])[0]
        return thing[:place] + middle + thing[place + 1 :]
    if isinstance(thing, dict) and thing and random.random() < 0.97:
        key = random.choice(list(thing))
        if random.random() < 0.1:
            return {random.choice(["host", "a,b", b"x"]) if each == key else each: thing[each] for each in thing}
        return thing | {key: mutated(random, thing[key])}
    if isinstance(thing, bytes) and thing.startswith(zstandard.FRAME_HEADER):
        return zstandard.compress(mutated_content(random, zstandard.decompress(thing)))
    if isinstance(thing, int) and 0 < thing < 1 << 62 and random.random() < 0.5:
        return thing + random.choice([-1, 1])
    return random.choice(ODDITIES)


def mutated_content(random, content):
    try:
        return msgpack.packb(mutated(random, msgpack.unpackb(content)))
    except (ValueError, TypeError):
        return mutated_bytes(random, content)


def mutated_bytes(random, content):
    image = bytearray(content)
    for _ in range(random.choice([1, 1, 2, 8])):
        place = random.randrange(min(len(image), random.choice([64, len(image)])))
        image[place] = random.choice([0, 255, random.randrange(256), (image[place] + random.choice([-1, 1])) % 256])
    return bytes(image)


def with_a_changed_kll(payload, change):
    """A payload whose first KLL of sizes, if it has one, has been passed through `change`."""
    cells = decode(payload)
    digests = dict(cells.measures["size"].digests)
    for cell in list(digests)[:1]:
        digests[cell] = replace(digests[cell], klls=[change(digests[cell].kll)])
    cells.measures["size"] = replace(cells.measures["size"], digests=digests)
    return encode(cells)


def use(delta, sound):
    """Merge, edit and query a payload."""
    for deltas in ([delta], [sound, delta, delta]):
        for source in ("www", "nobody"):
            edited(merge_deltas(SETTINGS, deltas).payload, [source], {"route": lambda route: "1" in route})
    if is_sampled(delta.payload):
        estimation = estimation_of([delta.payload, sound.payload], ["route", "status"])
        keys = list(estimation.counts({}))
        estimation.visitors(keys, None).counts()
        estimation.measure("size", keys, None, [0.01, 0.999], [5000])
        return
    table = Cells.merge([decode(delta.payload), decode(sound.payload)], ())
    if table.visitors:
        table.visitors.estimates()
        table.visitors.hll(0)
    for measure in table.measures.values():
        measure.describe([0.01, 0.5, 0.999])
        measure.at_most(0, [0, 5000, 10**6])


def main(seed, rounds):
    random, deltas = Random(seed), []
    hour = Period(Level.HOUR, 0)
    for count, tables in ((40, slice(None)), (8000, slice(1, 3)), (17_000, slice(-2, None))):
        found = list(tabulate(random_events(seed, count, 0, HOUR, routes=3), SETTINGS, hour, now=0))[tables]
        deltas += [Delta("access", each, hour, count, payload) for rollups, payload in found for each in rollups[-3:]]
    accepted = 0
    for _ in range(rounds):
        sound = random.choice(deltas)
        if sound.events == 8000 and random.random() < 0.5:
            payload = with_a_changed_kll(sound.payload, partial(mutated_bytes, random))
        else:
            payload = msgpack.packb(mutated(random, msgpack.unpackb(sound.payload)))
        delta = sound._replace(payload=payload)
        try:
            RowChecker(14).check(Row.of(delta, 1, 1))
        except Unsound:
            continue
        if delta != sound:
            use(delta, sound)
            accepted += 1
    print(accepted, rounds - accepted)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
