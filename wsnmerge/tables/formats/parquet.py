"""Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.errors import InputError
from wsnmerge.tables.layout.body import name_columns
from wsnmerge.tables.layout.grid import TEXT, Sheet
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.unpack import check_size


def read_parquet(content: bytes, path: Path, format: TableFormat) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_size(path, stored, about.num_rows, about.num_columns)
        names = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        parts, size = [[pa.array([], TEXT)] for _ in names], 0
        # A repeated text is stored once, so its real size is added up before it is spelt out.
        coded = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=names)
        for batch in coded.iter_batches(columns=names):
            for part, column in zip(parts, batch.columns, strict=True):
                if pa.types.is_dictionary(column.type):
                    size += pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
                else:
                    size += column.nbytes
                check_size(path, size)
                part.append(pc.utf8_trim_whitespace(column.cast(TEXT)).fill_null(""))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"The Parquet file cannot be read ({error}). Export it again.", path) from None
    columns = [pa.concat_arrays(part) for part in parts]
    sheet = Sheet([], columns, np.arange(len(columns[0]) if columns else 0) + 1)
    if nested := [name for name in file.schema_arrow.names if name not in names]:
        sheet.lists.update(nested)
    name_columns(sheet, names, path, format)
    return sheet
