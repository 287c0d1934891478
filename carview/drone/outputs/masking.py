"""Masking one of a drone's pictures. A low flight shows plates and faces, but no vehicle has to show either."""

from PIL import Image

from carview.privacy.check import photo_masks
from carview.privacy.flags import is_still_found
from carview.privacy.gate import masked
from carview.privacy.search import Search


def masked_from_above(search: Search, picture: Image.Image) -> Image.Image | None:
    """None if the detector still finds something once it is masked."""
    masks = photo_masks(search, picture, search.scene(picture), None)
    return None if is_still_found(masks, search.settings.clear_confidence) else masked(picture, masks)
