"""Bytes become text, whatever their encoding, compression or path."""

import bz2
import gzip
import lzma
import os
import threading
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from saved_tables import (
    CLEAN,
    X,
    Y,
    assert_clean,
    given,
    read,
    saved,
)

import mcreg
from mcreg.io import source
from mcreg.io.samples.inputs import read_inputs
from mcreg.io.text import lines
from mcreg.options import InputOptions, SheetOptions

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    names = ["Größe", "café", "µg", "±€"]
    assert read(X.set_axis(names, axis=1).to_csv().encode(encoding)).schema.predictors == names


def test_a_file_that_is_not_there():
    with pytest.raises(mcreg.InputError, match=r"nowhere\.csv cannot be read: No such file"):
        mcreg.fit("nowhere.csv", Y)


def test_a_small_file_that_unpacks_past_the_limit(monkeypatch):
    monkeypatch.setattr(source, "FREE_BYTES", 10**6)
    with pytest.raises(mcreg.InputError, match=r"needs more than \d+ MB"):
        read(gzip.compress(b"0," * 10**7))


def test_a_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=[CLEAN], daemon=True).start()
    assert_array_equal(read_inputs("pipe", Y, InputOptions(), SheetOptions()).data.x.values, X)


@pytest.mark.parametrize("name", ["Aβ42", "µ", "Ã©", "温度", "é"])
def test_valid_utf8_always_wins(name):
    assert read(X.rename(columns={"x1": name})).schema.predictors[0] == name


def test_the_encoding_is_judged_by_the_whole_file(monkeypatch):
    monkeypatch.setattr(source, "_BLOCK", 16)
    for encoding in ("utf-8", "cp1252", "utf-16"):
        x, y = (frame.rename(index={"s11": "José"}) for frame in (X, Y))
        assert read(x.to_csv().encode(encoding), y).samples[-1] == "José"


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, gzip.compress])
@pytest.mark.parametrize("block", [16, 2**20])
def test_every_stream_of_a_compressed_file_is_read(pack, block, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK", block)
    rows = CLEAN.encode().splitlines(True)
    first, second = pack(b"".join(rows[:7])), pack(b"".join(rows[7:]))
    assert_clean(read(first + second))
    assert_clean(read(first + bytes(8) + second + bytes(4)))
    for damaged in (b"??" + second[2:], second[:-9], second[:20] + bytes(9) + second[29:]):
        with pytest.raises(mcreg.InputError, match="cut off or damaged"):
            read(first + damaged, match="common")


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_unpacking_stops_at_the_limit(pack, monkeypatch):
    monkeypatch.setattr(source, "FREE_BYTES", 10**5)
    with pytest.raises(mcreg.InputError, match=r"needs more than \d+ MB"):
        read(pack(b"0" * 10**7))


@pytest.mark.parametrize("name", ["PAR1", "PAR1B", "BZh9", "MATLAB", "ARROW1"])
def test_a_first_name_is_not_taken_for_a_signature(name):
    assert read(X.rename(columns={"x1": name}).to_csv(index=False)).schema.predictors[0] == name


def test_plink_genotypes_under_another_name_are_refused():
    with pytest.raises(mcreg.InputError, match=r"PLINK genotypes.*ends in \.bed"):
        read(b"\x6c\x1b\x01\xdc\x0f\xe7")


@pytest.mark.parametrize("name", ["run-12:30.dat", "s3:x", os.fsdecode(b"caf\xe9.dat")])
@pytest.mark.parametrize("content", [CLEAN, X.to_parquet()], ids=["text", "Parquet"])
def test_odd_paths(name, content, here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    try:
        saved(name, content)
    except OSError:
        pytest.skip("the file system refuses this name")
    for path in (name, Path("~", name)):
        inputs = given(path, Y)
        assert_clean(inputs)
        assert inputs.log.inputs["x"]["source"].encode().endswith(name[-2:].encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"])
def test_byte_order_marks(encoding):
    data = ("\ufeff" + CLEAN.replace("x1", "温度")).encode(encoding)
    assert_clean(read(data))
    assert read(data).schema.predictors[0] == "温度"
    with pytest.raises(mcreg.InputError, match="is empty"):
        read("\ufeff".encode(encoding))
    with pytest.raises(mcreg.InputError, match=r"cut off or damaged|is not text"):
        read(data + b"\xe6")


VCF = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT s00\n1 5 rs1 G A . PASS . GT 0/1\n"
HAPMAP = "rs# alleles chrom pos strand assembly# center s00\nrs1 A/G 1 5 + NA NA AG\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("##fileformat=VCFv4.2\n" + VCF.replace(" ", "\t"), "VCF"),
        (VCF.replace(" ", "\t"), "VCF"),
        ("BCF\2\2", "BCF"),
        (HAPMAP.replace(" ", "\t"), "HapMap"),
        ("\ufeff" + HAPMAP.replace(" ", ",").replace("rs#", '"rs."'), "HapMap"),
    ],
)
def test_genotypes_that_need_converting(text, kind, pack):
    with pytest.raises(mcreg.InputError, match=rf"is a {kind} file.*`plink2 --.cf FILE --make-bed"):
        read(pack(text.encode()), transpose="x")


def test_a_line_that_is_too_long():
    with pytest.raises(mcreg.InputError, match="longer than the limit of 64 MiB"):
        read(gzip.compress(b"0," * 2**20) * 60)


@pytest.mark.parametrize("end", ["\n", "\r"])
def test_the_limit_is_on_each_line_and_not_on_their_sum(end, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK", 16)
    monkeypatch.setattr(source, "MOST_LINE_BYTES", 64)
    assert_clean(read(CLEAN.replace("\n", end)))


@pytest.mark.parametrize("sep", [",", "   "])
def test_a_line_with_too_many_cells(sep, monkeypatch):
    monkeypatch.setattr(lines, "MOST_CELLS", 5)
    assert_clean(read(CLEAN.replace(",", sep)))
    with pytest.raises(mcreg.InputError, match="past the limit of 5 cells"):
        read(X.assign(x5=0.5).to_csv().replace(",", sep))


def test_a_file_that_is_nearly_all_empty_lines(monkeypatch):
    monkeypatch.setattr(source, "MOST_EMPTY_LINES", 100)
    assert_clean(read(CLEAN.replace("\n", "\r\n" * 10)))
    with pytest.raises(mcreg.InputError, match="empty lines"):
        read(CLEAN + "\n" * 10_000)
