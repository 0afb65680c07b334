"""Parquet files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.tables.files import check_size, failing_as
from wsnmerge.tables.layout.body import name_columns
from wsnmerge.tables.layout.cells import TEXT, Sheet, mask
from wsnmerge.tables.options import TableFormat


def read_parquet(content: bytes, format: TableFormat) -> Sheet:
    from pyarrow.parquet import ParquetFile

    with failing_as("The Parquet file cannot be read ({}). Export it again."):
        file = ParquetFile(pa.BufferReader(content))
        about = file.metadata
        stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_size(size=stored, rows=about.num_rows, columns=about.num_columns)
        names = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        # A repeated text is stored once, so its real size is added up before it is spelt out.
        table = ParquetFile(pa.BufferReader(content), read_dictionary=names).read(names)
        coded = (part for column in table for part in column.chunks if pa.types.is_dictionary(part.type))
        spelt = (pc.sum(pc.binary_length(part.dictionary).take(part.indices), min_count=0) for part in coded)
        check_size(size=table.nbytes + sum(size.as_py() for size in spelt))
        columns = [pc.utf8_trim_whitespace(each.cast(TEXT)).fill_null("").combine_chunks() for each in table]
    lists = set(file.schema_arrow.names) - set(names)
    filled = np.any([mask(pc.not_equal(cells, "")) for cells in columns], axis=0)
    rows = np.arange(len(table)) if lists else np.flatnonzero(filled)
    sheet = Sheet({}, rows + 1, lists=lists)
    return name_columns(sheet, names, [cells.take(rows) for cells in columns], format)
