"""The `file` kind of data."""

from pathlib import Path

from wsnmerge.data.source import Data, Dataset
from wsnmerge.data.table.settings import TableSettings
from wsnmerge.tables.files import find_files


class FileData(Data, TableSettings, kind="file"):
    """Readings from a table: delimited text, xlsx, JSON, Parquet or ARFF, packed or not."""

    def files(self) -> list[Path]:
        return [*find_files(self.path), *(find_files(self.test) if self.test else [])]

    def load(self) -> Dataset:
        from wsnmerge.data.table.roles import load_table  # pandas and Arrow are slow to import.

        return load_table(self)
