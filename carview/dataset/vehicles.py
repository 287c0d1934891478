"""Which pictures show the same vehicle."""

import polars as pl

from carview.dataset.likeness import near_duplicates


def id_key(vehicle: pl.Expr) -> pl.Expr:
    """Ids that differ only in case, in spacing or in how an accent is encoded are one id."""
    return "id:" + vehicle.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")


def group_vehicles(pictures: pl.DataFrame) -> pl.Series:
    """One vehicle name for each row.

    Rows are joined by their `vehicle` id, by the `content` of their input file, and by an identical `picture`.
    Only rows without an id are also joined to near-duplicates: in a studio, different cars look much alike.
    """
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(range(pictures.height))
    numbered = pictures.with_row_index()
    for key in (id_key(pl.col("vehicle")), pl.col("content"), pl.col("picture")):
        links = numbered.filter(key.is_not_null()).select("index", first=pl.col("index").first().over(key))
        for row, first in links.iter_rows():
            groups.merge(row, first)
    nameless = numbered.filter(pl.col("vehicle").is_null())
    positions = nameless["index"].to_list()
    for position, row in near_duplicates(nameless["likeness"], pictures["likeness"]):
        groups.merge(positions[position], row)

    name = pl.coalesce(pl.col("vehicle").min(), "photo-" + pl.col("picture").min().str.head(12)).over("group")
    return (
        pictures.with_columns(group=pl.Series([groups[row] for row in range(pictures.height)])).select(name).to_series()
    )
