"""From drone video to tracks, states, crops and a model of them."""

STATES = ("lane_change", "safe", "stop")
LANE_CHANGE, SAFE, STOP = STATES
CLASSES = ("car", "truck", "bus")

CROP_SIDE = 512
CLIP_SIDE = 96
CLIP_METRES = 16.0
CLIP_STEP_SECONDS = 0.5
# A clip's tiles from left to right: steps from the crop's moment, and whether the tile moves with the vehicle. Lane
# lines drift across those that do, and the vehicle drives across those that do not.
CLIP_TILES = ((-2, True), (-1, True), (0, True), (1, True), (2, True), (-1, False), (1, False))

_SPELLINGS = {"lanechange": LANE_CHANGE, "lanechanging": LANE_CHANGE, "safe": SAFE, "stop": STOP, "stopped": STOP}


def state_named(typed: str) -> str | None:
    """Whatever its case, spaces and dashes."""
    return _SPELLINGS.get("".join(filter(str.isalnum, typed.casefold())))
