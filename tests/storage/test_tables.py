import pytest

from carview.errors import InputError
from carview.storage.tables import Row, read_table


def cell(text):
    return Row("t.csv", 2, {"value": text}, overflows=False)


@pytest.mark.parametrize(
    "data",
    [
        "video,angle\nŠkoda é,22.5\n".encode(),
        "\ufeffVideo ; ANGLE\r\n\r\n;\r\nŠkoda é;22,5\r\n".encode(),
        "angle\tvideo\n22.5°\tŠkoda é\n".encode("utf-16"),
        'Key angles, May\n\nvideo,note,angle,\nŠkoda é,"a\nb","22,5",\nvideo,note,angle,\n'.encode("cp1252"),
        "sep=;\rvideo;angle\rŠkoda é;22.5".encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    rows = read_table(data, "t.csv", ["video", "angle"])
    assert [(row.text("video"), row.degrees("angle")) for row in rows] == [("Škoda é", 22.5)]


@pytest.mark.parametrize(
    ("reader", "text", "expected"),
    [
        (Row.seconds, "0:12.5", 12.5),
        (Row.seconds, "1:01:02,5", 3662.5),
        (Row.seconds, "3 s", 3),
        (Row.degrees, "−45", -45),
        (Row.whole_number, "1,812", 1812),
        (Row.whole_number, "1\u00a0812", 1812),
        (Row.whole_number, "22.0", 22),
    ],
)
def test_numbers_read_as_people_write_them(reader, text, expected):
    assert reader(cell(text), "value") == expected


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (Row.whole_number, "1.000", "thousands or a decimal"),
        (Row.pixels, "1,024", "thousands or a decimal"),
        (Row.whole_number, "2.5", "not a whole number"),
        (Row.degrees, "nan", "not a number"),
        (Row.degrees, "", "is empty"),
    ],
)
def test_an_unclear_number_names_its_line(reader, text, message):
    with pytest.raises(InputError, match=f"t.csv, line 2: .*{message}"):
        reader(cell(text), "value")


def test_an_unquoted_decimal_comma_is_not_cut_short():
    (row,) = read_table(b"video,angle\ngolf,22,5\n", "t.csv", ["video", "angle"])
    with pytest.raises(InputError, match="more cells than headers"):
        row.degrees("angle")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"golf,0\n", "no line holds the headers video, angle"),
        (b"video,angle,angle\n", "two columns are headed angle"),
        (b'video,angle\n"golf,0\npolo,0\n', "Close its quote"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data, "t.csv", ["video", "angle"])


@pytest.mark.parametrize("header", ["Vehicle ID", "vehicle_id", "identity", "car"])
def test_a_vehicle_column_is_found_under_its_usual_names(header):
    (row,) = read_table(
        f"image_path,Angle (°),{header}\na.jpg,0,golf".encode(), "t.csv", ["image", "angle"], ["vehicle"]
    )
    assert row.cells == {"image": "a.jpg", "angle": "0", "vehicle": "golf"}


def test_a_misspelt_optional_header_is_not_ignored():
    with pytest.raises(InputError, match="the header vehical looks like vehicle"):
        read_table(b"image,vehical\n", "t.csv", ["image"], ["vehicle"])
