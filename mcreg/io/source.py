"""Opening a file or a pipe: its fingerprint, its compression and its size limit."""

import bz2
import gzip
import hashlib
import io
import lzma
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import charset_normalizer

from mcreg.errors import InputError

MOST_BYTES = 8 * 2**30
MOST_EXPANSION = 200  # beyond the first FREE_BYTES; real tables expand 2 to 60 times
FREE_BYTES = 2**27

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_OTHER_FORMATS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive. Save the table as CSV",
    (b"X\n\x00", b"RDX2\n", b"RDX3\n"): "an R data file. Write the table with write.csv()",
    (b"\x28\xb5\x2f\xfd",): "compressed with zstd. Pass <(zstdcat FILE) instead",
    (b"\x89HDF", b"\x93NUMPY", b"ARROW1", b"MATLAB"): "not text or Parquet. Save it as either",
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 2**20


class Source:
    """The unpacked bytes of one file, which can be read any number of times."""

    def __init__(self, label: str, file: IO[bytes]) -> None:
        self.label = label
        self.sha256, self._packed_size = digest(file), file.tell()
        self._require_size(self._packed_size, MOST_BYTES)
        magic = _magic(file)
        unpack = next((opener for key, opener in _UNPACKERS.items() if magic.startswith(key)), None)
        self.bytes: IO[bytes] = unpack(file) if unpack else file
        magic = _magic(self.bytes)
        for keys, problem in _OTHER_FORMATS.items():
            if magic.startswith(keys):
                raise InputError(f"{label} is {problem}.")
        self.is_parquet = magic.startswith(b"PAR1")

    def text(self) -> tuple[IO[str], int]:
        """The text, and an upper bound on its number of lines."""
        limit = min(MOST_BYTES, FREE_BYTES + MOST_EXPANSION * self._packed_size)
        lines, accented = 1, []  # plain ASCII says nothing about the encoding
        for block in _blocks(self.bytes):
            self._require_size(self.bytes.tell(), limit)
            lines += block.count(b"\n") + (b"\r" in block and block.count(b"\r"))
            accented.append(b"" if block.isascii() else block)
        match = charset_normalizer.from_bytes(
            b"".join(accented), cp_isolation=_ENCODINGS, threshold=1
        ).best()
        if match is None:
            raise InputError(f"{self.label} is not text in UTF-8, UTF-16 or Windows-1252.")
        self.bytes.seek(0)
        return io.TextIOWrapper(self.bytes, match.encoding.replace("utf_8", "utf_8_sig")), lines

    def _require_size(self, size: int, limit: int) -> None:
        if size > limit:
            raise InputError(
                f"{self.label} needs more than {limit / 1e6:,.0f} MB, which is past the limit of "
                f"{MOST_BYTES >> 30} GiB for a file and {MOST_EXPANSION} times its packed size."
            )


def digest(file: IO[bytes]) -> str:
    """The SHA-256. It reads no further than just past the limit on a file's size."""
    sha256 = hashlib.sha256()
    for block in _blocks(file):
        sha256.update(block)
        if file.tell() > MOST_BYTES:
            break
    return sha256.hexdigest()


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(_BLOCK), b"")


def _magic(file: IO[bytes]) -> bytes:
    file.seek(0)
    magic = file.read(8)
    file.seek(0)
    return magic


@contextmanager
def opened(path: str) -> Iterator[Source]:
    """`-` is standard input."""
    try:
        with ExitStack() as stack:
            file: IO[bytes] = sys.stdin.buffer
            if path != "-":
                file = stack.enter_context(open(path, "rb"))
            if path == "-" or not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
            yield Source(path, file)
    except (EOFError, zlib.error, lzma.LZMAError, UnicodeError, OSError) as error:
        cause = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
        raise InputError(f"{path} cannot be read: {cause}.") from None
