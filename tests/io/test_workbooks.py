"""A workbook gives the values that its user sees, or an error that names the cause."""

import zipfile

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal
from saved_tables import X, Y, assert_clean, given

import mcreg

pytestmark = pytest.mark.usefixtures("here")


def workbook(y=Y, merged=(), cells=(), others=()):
    """The header is in B3:D3. Each of the other sheets has only a far-away cell."""
    y.to_excel("y.xlsx", sheet_name="y", startrow=2, startcol=1)
    book = openpyxl.load_workbook("y.xlsx")
    for cell, value in dict(cells).items():
        book["y"][cell] = value
    for cells in merged:
        book["y"].merge_cells(cells)
    for name in others:
        book.create_sheet(name)["XFD5000"] = 1
    book.save("y.xlsx")
    return "y.xlsx"


def edited(name, changes, added=()):
    with zipfile.ZipFile(name) as archive:
        parts = {part: archive.read(part).decode() for part in archive.namelist()}
    for old, new in changes.items():
        assert any(old in text for text in parts.values())
        parts = {part: text.replace(old, new) for part, text in parts.items()}
    return zipped(name, parts | dict(added))


def zipped(name, parts):
    with zipfile.ZipFile(name, "w") as archive:
        for part, text in parts.items():
            archive.writestr(part, text)
    return name


def test_a_cell_that_is_merged_downwards_has_its_value_in_each_row():
    y = Y.copy()
    y.iloc[1:3, 0], y.iloc[11, 1] = y.iloc[0, 0], y.iloc[10, 1]
    assert_clean(given(X, workbook(merged=["C4:C6", "D14:D16"])), X, y)


@pytest.mark.parametrize("title", ["B1:D1", "B1:F2", "A2:D2", "C2:D2"])
def test_a_merged_title(title):
    assert_clean(given(X, workbook(merged=[title], cells={title[:2]: "Traits of 2024"})))


@pytest.mark.parametrize("cells", ["C3:D3", "C4:D4", "C14:D15"])
def test_cells_that_are_merged_across_the_table(cells):
    with pytest.raises(mcreg.InputError, match=f"merged cells {cells}"):
        given(X, workbook(merged=[cells]))


def with_formula(cell, changes=(), added=()):
    name = workbook(cells={"C5": 123})
    return edited(name, {'<c r="C5" t="n"><v>123</v></c>': cell, **dict(changes)}, added)


@pytest.mark.parametrize(
    "cell",
    [
        '<c r="C5"><f>1+1</f><v /></c>',
        '<c r="C5"><f>1+1</f><v>0</v></c>',
        '<c r="C5" t="str"><f>1+1</f></c>',
        '<c r="C5"><f t="shared" si="0"/></c>',
    ],
)
def test_a_formula_that_was_never_computed(cell):
    with pytest.raises(mcreg.InputError, match="formula in C5"):
        given(X, with_formula(cell))


@pytest.mark.parametrize(
    "saved", [{"changes": {'fullCalcOnLoad="1"': ""}}, {"added": {"xl/calcChain.xml": "<a/>"}}]
)
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('<c r="C5"><f>1-1</f><v>0</v></c>', 0),
        ('<c r="C5" t="n"><f aca="false">1+1</f><v>2</v></c>', 2),
        ('<c r="C5" t="str"><f>""</f><v></v></c>', np.nan),
        ('<c r="C5" t="str"><f t="shared" si="0"/><v/></c>', np.nan),
    ],
)
def test_a_formula_that_was_computed(cell, value, saved):
    assert_array_equal(given(X, with_formula(cell, **saved)).data.y[1, 0], value)


@pytest.mark.parametrize("dec", [None, ","])
def test_true_numbers_beside_text_with_decimal_commas(dec):
    y = Y.assign(y1=["2.064,05", 10.493, "1.234", 0.5] * 3, y2=["3,5", "-7,25", 2] * 4)
    found = given(X, workbook(y), dec=dec, keep_extremes=True).data.y
    assert_array_equal(found.T, [[2064.05, 10.493, 1234, 0.5] * 3, [3.5, -7.25, 2] * 4])


def test_ids_with_commas_do_not_set_the_decimal_mark():
    x, y = (frame.set_axis([f"1,{i}" for i in range(12)]) for frame in (X, Y))
    assert given(x, workbook(y)).samples == list(x.index)


def test_a_far_away_cell_is_found_before_the_sheet_is_loaded():
    with pytest.raises(mcreg.InputError, match="sheet 'y', reaches as far as the cell XFD5000"):
        given(X, workbook(cells={"XFD5000": 1}))
    with pytest.raises(mcreg.InputError, match=r"sheet 'a'.*XFD5000.*--y-sheet"):
        given(X, workbook(others="abc"))
    assert_clean(given(X, "y.xlsx", y_sheet="y"))


def test_a_far_away_style_is_no_cell():
    far = '<row r="5000"><c r="XFD5000" s="0"/></row></sheetData>'
    assert_clean(given(X, edited(workbook(), {"</sheetData>": far})))


def opendocument(old="", new=""):
    """Y, with one change to its XML."""
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = ["".join(map(text.format, ["id", *Y]))]
    rows += [text.format(i) + "".join(map(number.format, row)) for i, *row in Y.itertuples()]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows) + "</table:table>"
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = f'<office:document-content {spaces}><table:table table:name="y">{body}'
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": content.replace(old, new) + "</office:document-content>",
    }
    return zipped("y.ods", parts)


def test_opendocument():
    assert_clean(given(X, opendocument()))
    value = f'office:value-type="float" office:value="{Y.iloc[0, 0]}"'
    tall = opendocument(value, value + ' table:number-rows-spanned="2"')
    assert given(X, tall).data.y[1, 0] == Y.iloc[0, 0]
    with pytest.raises(mcreg.InputError, match="formula in B2"):
        given(X, opendocument(value, 'table:formula="of:=1+1"'))
    far = (
        '<table:table-row table:number-rows-repeated="4986"><table:table-cell/></table:table-row>'
        '<table:table-row><table:table-cell table:number-columns-repeated="16383"/>'
        f"<table:table-cell {value}/></table:table-row></table:table>"
    )
    with pytest.raises(mcreg.InputError, match="XFD5000"):
        given(X, opendocument("</table:table>", far))


def test_empty_cells_that_are_merged_are_missing():
    y = Y.copy()
    y.iloc[3] = np.nan
    assert_clean(given(X, workbook(y, merged=["C7:D7"])), X, y)


def test_a_stray_cell_nearby_is_not_blamed_on_the_separator():
    with pytest.raises(mcreg.InputError, match=r"line 90, has 25 cells where the table has 3\.$"):
        given(X, workbook(Y.iloc[[0] * 50], cells={"Z90": 1}))
