"""One job for each stage, in the order in which `carview run` takes them."""

import dagster as dg

from assets.detectors import detector_dataset
from assets.experiments import paper_experiments
from assets.photos import anonymized_photos, evaluation_sets, photo_sets
from assets.state_dataset import imported_crops

walkaround = dg.define_asset_job(
    "walkaround", dg.AssetSelection.groups("walkarounds"), description="One video, up to its screened frames."
)
photos = dg.define_asset_job("photos", [photo_sets, anonymized_photos], description="Every photo set, screened.")
dataset = dg.define_asset_job(
    "dataset", dg.AssetSelection.groups("dataset"), description="The dataset and its split, from all that has finished."
)
evaluation_photos = dg.define_asset_job("evaluation_photos", [evaluation_sets], description="Every evaluation set.")
model = dg.define_asset_job(
    "model",
    dg.AssetSelection.groups("orientation"),
    description="Train, score, register and report on the orientation model.",
)
flight = dg.define_asset_job("flight", dg.AssetSelection.groups("flights"), description="One flight, up to its crops.")
ready_made_crops = dg.define_asset_job("ready_made_crops", [imported_crops], description="Folders of crops by state.")
flights_dataset = dg.define_asset_job(
    "flights_dataset",
    dg.AssetSelection.groups("flights_dataset") - dg.AssetSelection.assets(imported_crops),
    description="The dataset of crops and its split, from all that has finished.",
)
state_models = dg.define_asset_job(
    "state_models",
    dg.AssetSelection.groups("vehicle_states"),
    description="Train, score and register the state models.",
)
experiment = dg.define_asset_job("experiment", [paper_experiments], description="One training of the paper's grid.")
detector_labels = dg.define_asset_job(
    "detector_labels", [detector_dataset], description="Check and split one detector's labels, and train nothing."
)
detector = dg.define_asset_job(
    "detector", dg.AssetSelection.groups("detectors"), description="One detector, from its labels to the registry."
)

ALL = [
    *(walkaround, photos, dataset, evaluation_photos, model),
    *(flight, ready_made_crops, flights_dataset, state_models),
    *(experiment, detector_labels, detector),
]
