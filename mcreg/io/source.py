"""Opening a file or a pipe: its fingerprint, its compression, its format and its size limit."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from mcreg.errors import InputError

MOST_BYTES = 8 * 2**30
MOST_EXPANSION = 200  # This applies beyond the first FREE_BYTES. Real tables expand 2 to 60 times.
FREE_BYTES = 2**27
MOST_LINE_BYTES = 2**26  # A million numbers at full precision take 25 MB.
MOST_EMPTY_LINES = 2**22
_BLOCK = 2**20

# Each signature is long enough that no table's first name matches it.
_GZIP, _BZIP2, _XZ = rb"\x1f\x8b", rb"BZh[1-9](1AY&SY|\x17rE8P)", rb"\xfd7zXZ"
PARQUET = rb"PAR1[\x00-\x08\x0e-\x1f]"
ZIP = rb"PK\x03\x04"
WORKBOOK = ZIP + rb"|\xd0\xcf\x11\xe0"
_FROM_VCF = "`plink2 --vcf FILE --make-bed --out genotypes`, and pass genotypes.bed"
_OTHER_FORMATS = {
    rb"##fileformat=VCF|#CHROM\sPOS\sID\sREF\sALT\sQUAL\sFILTER\sINFO\sFORMAT": (
        f"a VCF file. Convert it with {_FROM_VCF}"
    ),
    rb"BCF\x02": f"a BCF file. Convert it with {_FROM_VCF.replace('--vcf', '--bcf')}",
    rb"(?i)\W*rs\w*\W+alleles\W+chrom\W+pos\W+strand\W+assembly": (
        f"a HapMap file. Export it as VCF, with TASSEL for example. Then run {_FROM_VCF}"
    ),
    rb"X\n\x00|RDX[23]\nX\n": "an R data file. Write the table with write.csv()",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Pass <(zstdcat FILE) instead",
    rb"\x6c\x1b[\x02-\x04\x10\x11\x20\x21]": (
        "a PLINK 2 file. Convert it with `plink2 --make-bed`, and pass the .bed file"
    ),
    rb"\x89HDF|\x93NUMPY|ARROW1\x00|MATLAB \d\.\d MAT": (
        "not text, Parquet or a workbook. Save it as one of those"
    ),
}
# The encodings that are accepted, each with the codec that also drops its byte-order mark.
_CODECS = {
    "utf-8": "utf-8-sig", "utf-16le": "utf-16", "utf-16be": "utf-16", "utf-32le": "utf-32",
    "utf-32be": "utf-32", "windows-1252": "cp1252",
}  # fmt: skip


class Source:
    """The unpacked bytes of one file, which can be read any number of times."""

    def __init__(self, label: str, file: IO[bytes], stack: ExitStack) -> None:
        self.label, self.bytes = label, file
        self.sha256, self._packed_size = digest(file), file.tell()
        self.require_size(self._packed_size)
        if self.starts_with(_GZIP):
            self.bytes = stack.enter_context(gzip.open(file))  # type: ignore[arg-type]  # noqa: SIM115
        elif self.starts_with(_BZIP2):
            self._unpack(bz2.BZ2Decompressor, stack)
        elif self.starts_with(_XZ):
            self._unpack(lzma.LZMADecompressor, stack)
        for signature, problem in _OTHER_FORMATS.items():
            if self.starts_with(signature):
                raise InputError(f"{label} is {problem}.")

    def starts_with(self, signature: bytes) -> bool:
        self.bytes.seek(0)
        start = self.bytes.read(128).removeprefix(codecs.BOM_UTF8)
        self.bytes.seek(0)
        return bool(re.match(signature, start))

    def text(self) -> tuple[IO[str], int]:
        """The text, and an upper bound on its number of lines."""
        lines, unbroken, non_ascii = 1, 0, []  # ASCII reads the same in UTF-8 and Windows-1252.
        for block in _blocks(self.bytes):
            self.require_size(self.bytes.tell())
            ends = block.count(b"\n") + (b"\r" in block and block.count(b"\r"))
            lines, unbroken = lines + ends, 0 if ends else unbroken + len(block)
            if unbroken > MOST_LINE_BYTES:
                limit = f"the limit of {MOST_LINE_BYTES >> 20} MiB"
                raise InputError(f"{self.label} has a line that is longer than {limit}.")
            if not block.isascii():
                non_ascii.append(block)
        # A line with a value has at least one other byte for its one or two bytes of ending.
        if lines - 2 * (self.bytes.tell() - lines) > MOST_EMPTY_LINES:
            raise InputError(f"{self.label} has millions of empty lines. Remove them.")
        codec = self._codec(non_ascii) if non_ascii else "utf-8"
        self.bytes.seek(0)
        return io.TextIOWrapper(self.bytes, codec), lines

    def require_size(self, unpacked: int) -> None:
        limit = min(MOST_BYTES, FREE_BYTES + MOST_EXPANSION * self._packed_size)
        if unpacked > limit:
            raise InputError(
                f"{self.label} needs more than {limit / 1e6:,.0f} MB, which is past the limit of "
                f"{MOST_BYTES >> 30} GiB for a file and {MOST_EXPANSION} times its packed size."
            )

    def _codec(self, blocks: list[bytes]) -> str:
        """UnicodeDammit tries a byte-order mark and then the listed encodings, each strictly."""
        from bs4.dammit import UnicodeDammit  # The import is slow, and most files are ASCII.

        # It takes empty text for a failure, so bytes that are valid in each encoding are added.
        data = b"".join([*blocks, b"\0\1\1\0"])
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
        if decoded.contains_replacement_characters or decoded.original_encoding not in _CODECS:
            raise not_text(self.label)
        return _CODECS[decoded.detector.sniffed_encoding or decoded.original_encoding]

    def _unpack(self, decompressor: Callable[[], Any], stack: ExitStack) -> None:
        packed, self.bytes = self.bytes, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        for block in _streams(packed, decompressor):
            self.bytes.write(block)
            self.require_size(self.bytes.tell())


def not_text(label: str) -> InputError:
    return InputError(f"{label} is not text in UTF-8, UTF-16, UTF-32 or Windows-1252.")


def _streams(file: IO[bytes], decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """The content of every stream in a file. Zero bytes may pad the streams.

    `bz2.open` and `lzma.open` would end silently at padding or at a damaged later stream.
    """
    stream: Any = None
    for data in _blocks(file):
        while stream or (data := data.lstrip(b"\0")):
            stream = stream or decompressor()
            yield stream.decompress(data, _BLOCK)
            data = b""
            if stream.eof:
                data, stream = stream.unused_data, None
            elif stream.needs_input:
                break
    if stream:
        raise EOFError("its last stream has no end")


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


def label_of(path: str) -> str:
    """A path as valid Unicode, in which any bytes that are not UTF-8 are written as escapes."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


@contextmanager
def opened(path: str) -> Iterator[Source]:
    """Open a file, a pipe, or standard input for `-`."""
    try:
        with ExitStack() as stack:
            file: IO[bytes] = (
                sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            )
            if path == "-" or not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
            yield Source(label_of(path), file, stack)
    except (EOFError, zlib.error, lzma.LZMAError, UnicodeError, OSError) as error:
        cause = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
        raise InputError(f"{label_of(path)} cannot be read: {cause}.") from None
