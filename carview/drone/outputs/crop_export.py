"""The current dataset of states as the paper has it: a folder for each split, and in it one for each state."""

from upath import UPath

from carview.dataset.export import Export, refuse_used_folder
from carview.dataset.source_list import catalog_entries
from carview.detection.boxes import Box
from carview.detection.detectors import Detectors, RendersOnlyError
from carview.drone.outputs.masking import masked_from_above
from carview.errors import CarviewError
from carview.media.photo import decode_photo, encode_jpeg
from carview.privacy.search import Search, masking_notices
from carview.progress import track
from carview.storage.places import write_whole


def export_crops(detectors: Detectors, out: UPath) -> Export:
    """Each crop is searched for plates and faces now. One that may still show any is left out."""
    store = detectors.workspace.store
    split = store.require_current("state_split")
    refuse_used_folder(out)
    dataset, crops, exported = store.input_of(split, "dataset"), split.table(), 0
    entries = catalog_entries(store.input_of(dataset, "catalog"))
    renders = {entry["content"] for entry in entries if entry["summary"].get("is_render")}
    for row in track(crops.iter_rows(named=True), "Exporting", crops.height):
        picture = decode_photo(store.read_picture(row["picture"]), row["picture"])
        search = Search(detectors, row["content"] in renders, [Box(*corners) for corners in row["boxes"] or ()])
        try:
            safe = masked_from_above(search, picture)
        except RendersOnlyError as error:
            raise CarviewError(f"{row['source']}: {error}") from error
        if safe:
            write_whole(out / row["split"] / row["state"] / f"{row['picture'][:16]}.jpg", encode_jpeg(safe))
            exported += 1
    return Export(dataset.fingerprint, exported, crops.height - exported, masking_notices(detectors))
