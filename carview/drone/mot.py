"""MOTChallenge text: `frame, id, left, top, width, height[, score[, class]]`, with frames from 1."""

import io
import re
from collections.abc import Iterator

import polars as pl

from carview.drone import CLASSES
from carview.drone.detections import DETECTIONS, without_doubles
from carview.errors import InputError
from carview.parallel import batched
from carview.storage.inputs import refuse_lfs_pointer
from carview.storage.text import decode_text

_FIELDS = ("frame", "id", "left", "top", "width", "height", "score", "class")
_LAYOUT = "frame, id, left, top, width, height, score"
_OUTSIDE_SHARE = 0.05
_COMMON_SHARE, _SMALLEST_VEHICLE = 0.05, 0.35
_LINES_AT_ONCE = 20_000


def read_mot(data: bytes, name: str) -> pl.DataFrame:
    """`DETECTIONS`. Ids are not read, and `class` is null unless the file numbers car, truck and bus from 1."""
    refuse_lfs_pointer(data, name)
    parts = [_numbers(rows, name) for rows in _rows(decode_text(data, name), name) if rows.height]
    # Some tools write a box of nothing for a frame that has none.
    if not parts or not (table := pl.concat(parts).filter(pl.col("width") > 0, pl.col("height") > 0)).height:
        return pl.DataFrame(schema=DETECTIONS)
    if table["width"].max() <= 1:  # type: ignore[operator]
        raise InputError(f"{name}: no box is over a pixel wide. Give pixels, not shares of the picture.")
    table = _without_small_classes(table)
    is_numbered = table["class"].is_in([1.0, 2.0, 3.0]).fill_null(False).all() and (table["class"] == 1).any()
    boxes = table.select(
        frame=pl.col("frame") - 1,
        **{"class": pl.col("class").replace_strict(dict(enumerate(CLASSES, 1))) if is_numbered else pl.lit(None)},
        score=_as_share(table["score"]),
        x1="left",
        y1="top",
        x2=pl.col("left") + pl.col("width"),
        y2=pl.col("top") + pl.col("height"),
    )
    return boxes.cast(DETECTIONS).sort("frame", "x1", "y1", "x2", "y2", "score").pipe(without_doubles)


def _rows(text: str, name: str) -> Iterator[pl.DataFrame]:
    """`line` and `text` of the lines that should hold a box, a part at a time."""
    header, is_first = None, True
    for part, lines in enumerate(batched(io.StringIO(text, newline=None), _LINES_AT_ONCE)):
        rows = pl.Series("text", lines).str.strip_chars(" \t\n\ufeff\x00\x1a").to_frame()
        rows = rows.with_row_index("line", 1 + part * _LINES_AT_ONCE)
        rows = rows.filter(~pl.col("text").str.contains(r'^(#|sep=|[\s,;|"]*$)'))
        if is_first and rows.height:
            if re.match(r"\W*[^\W\d]", first := rows["text"][0]):
                _check_header(header := first, name)
            is_first = False
        yield rows.filter(pl.col("text").ne_missing(header))


def _without_small_classes(table: pl.DataFrame) -> pl.DataFrame:
    """Each dataset numbers its classes in its own way, but people and bicycles are far smaller than cars in all."""
    classes = table.group_by("class").agg(pl.len(), size=(pl.col("width") * pl.col("height")).sqrt().median())
    largest = pl.col("size").filter(pl.col("len") >= _COMMON_SHARE * table.height).max()
    small = classes.filter(pl.col("size") < _SMALLEST_VEHICLE * largest)
    return table.join(small, on="class", how="anti")


def _check_header(header: str, name: str) -> None:
    words = re.findall(r"[^\W_]+", header.casefold())
    if not words[0].startswith("frame") or {"x2", "xmax", "right", "xc", "cx", "center", "centre"} & set(words):
        raise InputError(f"{name}: its first line, {header[:80]!r}, is not of the MOT format. Give {_LAYOUT}.")


def _numbers(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    separator = next((mark for mark in ";\t|," if mark in rows["text"][0]), None)
    text = pl.col("text") if separator else pl.col("text").str.replace_all(r"\s+", " ")
    cells = rows.select("line", text.str.split_exact(separator or " ", len(_FIELDS) - 1)).unnest("text")
    cells.columns = ["line", *_FIELDS]
    # Where commas do not part the cells, one can only be a decimal mark.
    plain = pl.col(_FIELDS).str.strip_chars(' \t"').str.replace(",", ".", literal=True).replace("", None)
    cells = cells.with_columns(plain).drop("id")
    table = cells.with_columns(pl.exclude("line").cast(pl.Float64, strict=False))
    box = pl.col("frame", "left", "top", "width", "height")
    is_unread = ~pl.all_horizontal((box.abs() < 2**31).fill_null(False))
    faults: dict[str, pl.Expr | pl.Series] = {
        "a number in quotes holds a comma. Write it with a decimal point alone": (separator == ",")
        & rows["text"].str.contains(r'(^|,)\s*"[^",]*,[^"]*"\s*(,|$)'),
        f"it is not of the form {_LAYOUT}. Correct it": is_unread
        | (cells["score"].is_not_null() & ~pl.col("score").is_finite().fill_null(False)),
        "its frame is not a whole number from 1. MOT files count from 1": (pl.col("frame") < 1)
        | (pl.col("frame") % 1 != 0),
        "its width or height is negative. Correct it": pl.min_horizontal("width", "height") < 0,
    }
    for cause, is_faulty in faults.items():
        if (faulty := table.filter(is_faulty)).height:
            raise InputError(f"{name}, line {faulty['line'][0]}: {cause}.")
    return table.drop("line").with_columns(pl.exclude("line", "frame").cast(pl.Float32))


def _as_share(scores: pl.Series) -> pl.Series:
    """Files give shares, percentages, or a constant such as -1 for no score."""
    values = scores.fill_null(-1).to_numpy()
    if values.min() < 0 or not 0 < values.max() <= 100 or values.min() == values.max():
        return pl.ones(len(scores), eager=True)
    return scores if values.max() <= 1 else scores / 100


def fitted_to_video(detections: pl.DataFrame, name: str, frames: int, size: tuple[int, int]) -> pl.DataFrame:
    """The boxes cut at the picture's edges. Refuses those of another video."""
    if detections.height and (last := detections["frame"][-1] + 1) > frames:
        raise InputError(f"{name}: frame {last:,} is past the end of the video ({frames:,} frames). Check the pair.")
    cut = detections.with_columns(pl.col("x1", "x2").clip(0, size[0]), pl.col("y1", "y2").clip(0, size[1]))
    inside = cut.filter(pl.col("x2") > pl.col("x1"), pl.col("y2") > pl.col("y1"))
    if inside.height < (1 - _OUTSIDE_SHARE) * detections.height:
        raise InputError(
            f"{name}: {detections.height - inside.height:,} of its {detections.height:,} boxes lie outside the "
            f"picture ({size[0]} × {size[1]}). Give pixels of this video, upright."
        )
    return inside


def mot_rows(tracks: pl.DataFrame) -> pl.DataFrame:
    return tracks.select(
        pl.col("frame") + 1,
        "track",
        "x1",
        "y1",
        (pl.col("x2") - pl.col("x1")).alias("width"),
        (pl.col("y2") - pl.col("y1")).alias("height"),
        "score",
        pl.col("class").replace_strict(CLASSES, range(1, len(CLASSES) + 1), return_dtype=pl.Int8),
        visibility=-1,
    )
