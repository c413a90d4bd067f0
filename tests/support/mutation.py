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
from logsketch.config.times import HOUR
from logsketch.sketches.batch import Batch
from logsketch.sketches.fleet.frames import Row
from logsketch.sketches.fleet.images import Unsound
from logsketch.sketches.fleet.soundness import RowChecker
from logsketch.sketches.store.pieces import Kind
from logsketch.sketches.summary.cells import Cells
from logsketch.sketches.summary.decoding import decode
from logsketch.sketches.summary.encoding import encode

from .traffic import LATER, random_events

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
        digests[cell] = replace(digests[cell], kll=change(digests[cell].kll))
    cells.measures["size"] = replace(cells.measures["size"], digests=digests)
    return encode(cells)


def use(cells, sound, rollup):
    for tables in ([cells], [cells, sound], [sound, cells, cells]):
        merged = decode(encode(Cells.merge(tables, ("source", *rollup), lambda _: 3)))
        for table in (merged, Cells.merge(tables, ())):
            if table.visitors:
                table.visitors.estimates()
                table.visitors.hll(0)
            for measure in table.measures.values():
                measure.describe([0.01, 0.5, 0.999])
                measure.at_most(0, [0, 5000, 10**6])


def main(seed, rounds):
    random, deltas = Random(seed), []
    for count in (40, 8000):
        batch = Batch(Settings())
        batch.add(random_events(seed, count, 0, HOUR, routes=3))
        deltas += batch.finish(LATER)[-2:]
    accepted = 0
    for _ in range(rounds):
        dataset, rollup, period, events, original = random.choice(deltas)
        if random.random() < 0.2:
            payload = with_a_changed_kll(original, partial(mutated_bytes, random))
        else:
            payload = msgpack.packb(mutated(random, msgpack.unpackb(original)))
        try:
            RowChecker(14).check(Row(1, Kind.DELTA, dataset, rollup, *period, events, payload))
        except Unsound:
            continue
        if payload != original:
            use(decode(payload), decode(original), rollup)
            accepted += 1
    print(accepted, rounds - accepted)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
