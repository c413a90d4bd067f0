"""Records as JSON Lines: times in ISO 8601, and sketches in base64."""

from typing import BinaryIO

from msgspec.json import Encoder

from .records import Records


def write_jsonl(records: Records, file: BinaryIO) -> None:
    encode = Encoder().encode_lines
    for table in records:
        file.write(encode(dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)))
