"""The code location that Dagster loads."""

from collections.abc import Mapping

import dagster as dg

from assets import (
    dataset,
    detectors,
    experiments,
    flights,
    orientation,
    photos,
    state_dataset,
    state_models,
    walkarounds,
)
from pipelines import jobs
from pipelines.sensors import video_discovery
from resources.compute import ComputeResource
from resources.detectors import DetectorsResource
from resources.registry import RegistryResource
from resources.storage import WorkspaceResource

_MODULES = [walkarounds, photos, dataset, orientation, flights, state_dataset, state_models, experiments, detectors]


def definitions_with(resources: Mapping[str, object]) -> dg.Definitions:
    return dg.Definitions(
        assets=dg.load_assets_from_modules(_MODULES),
        asset_checks=[
            dataset.no_leakage,
            dataset.enough_vehicles,
            state_dataset.no_shared_vehicles,
            state_dataset.enough_crops,
        ],
        jobs=jobs.ALL,
        sensors=[video_discovery],
        resources=resources,
        # A process for each step would load torch and the detectors again for each step.
        executor=dg.in_process_executor,
    )


_workspace = WorkspaceResource()
_compute = ComputeResource(workspace=_workspace)
defs = definitions_with(
    {
        "workspace": _workspace,
        "compute": _compute,
        "detectors": DetectorsResource(workspace=_workspace, compute=_compute),
        "registry": RegistryResource(workspace=_workspace),
    }
)
