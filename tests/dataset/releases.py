"""Small releases in each form that the Car Full View dataset is published in."""

import csv
import io
import json
from functools import cache
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq

from carview.detection.boxes import CORNERS
from carview.media.photo import encode_jpeg
from tests.scenes import draw_car

BOX = (40.0, 10.0, 150.0, 120.0)
COLUMNS = ("identity", "angle", *CORNERS)


@cache
def jpeg(angle, seed):
    return encode_jpeg(draw_car(angle, seed))


def record(identity, angle, box=BOX, seed=None):
    data = jpeg(angle, identity if seed is None else seed)
    return {"path": f"{identity}/{angle}.jpg", "data": data, **dict(zip(COLUMNS, (identity, angle, *box), strict=True))}


def cars(identities, angles=(0, 50)):
    return [record(identity, angle) for identity in identities for angle in angles]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def labels(row):
    return {column: row[column] for column in COLUMNS}


def as_csv(folder, part, rows):
    text = io.StringIO()
    csv.writer(text).writerows([["image_path", *COLUMNS], *([row["path"], *labels(row).values()] for row in rows)])
    for row in filter(lambda row: row["data"], rows):
        write(folder / "images" / row["path"], row["data"])
    return write(folder / f"{part}.csv", text.getvalue().encode())


def as_zip(folder, part, rows):
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        lines = [json.dumps({"file_name": row["path"], **labels(row)}) + "\n" for row in rows]
        archive.writestr("metadata.jsonl", "".join(lines))
        for row in filter(lambda row: row["data"], reversed(rows)):
            archive.writestr(row["path"], row["data"])
    return write(folder / f"{part}.zip", buffer.getvalue())


def as_unpacked_zip(folder, part, rows):
    with ZipFile(path := as_zip(folder, part, rows)) as archive:
        archive.extractall(folder / part)
    path.unlink()
    return folder / part / "metadata.jsonl"


def as_parquet(folder, part, rows, name="data/{}-00000-of-00001-5f1c.parquet", **options):
    table = pa.Table.from_pylist(
        [{"image": {"bytes": row["data"], "path": f"{row['angle']}.jpg"}, **labels(row)} for row in rows]
    )
    pq.write_table(table, buffer := io.BytesIO(), **options)
    return write(folder / name.format(part), buffer.getvalue())


def as_converted_parquet(folder, part, rows):
    return as_parquet(folder, part, rows, "default/{}/0000.parquet")
