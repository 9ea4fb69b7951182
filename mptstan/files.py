"""Reading text and replacing files, with errors that name the file."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from mptstan.errors import FileError
from mptstan.limits import MAX_MODEL_BYTES

type PathLike = str | os.PathLike[str]


def read_text(path: PathLike, limit: int = MAX_MODEL_BYTES) -> str:
    """Return the text of a file of at most `limit` bytes."""
    return decoded(read_bytes(path, limit), path)


def read_bytes(path: PathLike, limit: int) -> bytes:
    """Return a file's content, or refuse it unread if it has more than `limit` bytes."""
    content = io.BytesIO()
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe has no size until it has been read.
            while size <= limit and content.write(file.read(2**20)):
                size = max(size, content.tell())
    except (OSError, ValueError) as error:
        raise FileError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    if size > limit:
        raise FileError(f"{path} is past the limit of {limit / 1e6:,.0f} MB for such a file.")
    return content.getvalue()


def decoded(content: bytes, path: PathLike) -> str:
    """Return the text of a file saved as Unicode or by a Western Windows program."""
    # The threshold is off: the library takes text full of operators for a wrong decoding.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=99)
    # Its own ranking can put Windows-1252 above valid UTF-8.
    match = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    if match is None or "\0" in (text := str(match)):
        raise FileError(
            f"{path} is not a text file: it has NUL bytes or an unknown encoding. Save it as "
            "plain text, in UTF-8. From multiTree, export the model as EQN and the data as MDT."
        )
    return text


def replace_text(path: PathLike, text: str) -> None:
    """Replace a file in one step."""
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def make_folder(folder: PathLike) -> None:
    """Make a folder and those above it, unless they are there."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"The folder {folder} cannot be made: {error.strerror}.") from None


def draft_prefix(target: Path) -> str:
    """How the name of the folder begins that a killed `atomic` leaves beside `target`."""
    return f".partial-{target.name[:40]}"


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    target = Path(path)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=draft_prefix(target)) as folder:
            draft = Path(folder, target.name)
            yield draft
            for file in draft.iterdir() if draft.is_dir() else [draft]:
                with file.open("rb") as written:
                    os.fsync(written.fileno())
            draft.replace(target)
    except OSError as error:
        raise FileError(f"{path} cannot be written: {error.strerror or error}.") from None
