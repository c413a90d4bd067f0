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
        group, size = [], 0
        for table in records:
            group.append(pa.table(table, schema))
            size += group[-1].get_total_buffer_size()
            if size > _GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))
