"""One job for each stage, in the order in which `carview run` takes them."""

import dagster as dg

from assets.detectors import detector_dataset
from assets.experiments import paper_experiments
from assets.photos import anonymized_photos, evaluation_sets, photo_sets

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
experiment = dg.define_asset_job("experiment", [paper_experiments], description="One training of the paper's grid.")
detector_labels = dg.define_asset_job(
    "detector_labels", [detector_dataset], description="Check and split one detector's labels, and train nothing."
)
detector = dg.define_asset_job(
    "detector", dg.AssetSelection.groups("detectors"), description="One detector, from its labels to the registry."
)

ALL = [walkaround, photos, dataset, evaluation_photos, model, experiment, detector_labels, detector]
