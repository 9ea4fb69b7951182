"""The limits on a table's size."""

from mptstan.errors import DataError
from mptstan.limits import MAX_CELLS, MAX_ROWS, MAX_TABLE_BYTES


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table before its cells take up memory."""
    if rows > MAX_ROWS:
        raise DataError(
            f"{source} has {rows:,} rows, past the limit of {MAX_ROWS:,}. Split it, or "
            "tally its trials first."
        )
    if rows * columns > MAX_CELLS:
        raise DataError(
            f"{source} has {rows:,} rows of {columns:,} columns, past the limit of "
            f"{MAX_CELLS:,} cells. Leave out the columns that you do not need."
        )


def check_unpacked(source: str, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise DataError(
            f"{source} unpacks to {size:,} bytes, past the limit of {MAX_TABLE_BYTES:,}. "
            "Save the sheet as CSV."
        )
