"""Records as Parquet: times as UTC timestamps, and sketches as binary."""

from datetime import datetime
from typing import BinaryIO

from ...config.extras import needs_extra
from .records import Records

with needs_extra("parquet", "pyarrow"):
    import pyarrow as pa
    import pyarrow.parquet as pq

_TYPES = {datetime: pa.timestamp("us", "UTC"), str: pa.string(), int: pa.int64(), bytes: pa.binary()}
_GROUP_BYTES = 32 << 20


def write_parquet(records: Records, file: BinaryIO) -> None:
    schema = pa.schema([(name, _TYPES[kind]) for name, kind in records.columns.items()])
    plain = [name for name, kind in records.columns.items() if kind is not bytes]
    with pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=plain, write_statistics=plain) as writer:
        group = schema.empty_table()
        for table in records:
            group = pa.concat_tables([group, pa.table(table, schema)])
            if group.nbytes > _GROUP_BYTES:
                writer.write_table(group)
                group = schema.empty_table()
        if len(group):
            writer.write_table(group)
