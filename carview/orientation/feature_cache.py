"""A frozen backbone's tokens for stored pictures, computed once for each picture's content."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import torch

from carview.errors import explain
from carview.orientation.framing import View
from carview.orientation.landmarks import COLUMNS, ROWS
from carview.orientation.preprocessing import prepare_view
from carview.parallel import batched, threaded_map
from carview.progress import track
from carview.storage.places import fingerprint
from carview.storage.row_cache import RowCache
from carview.storage.weights import Weights
from carview.training.acceleration import low_precision
from carview.training.device import Compute
from carview.training.resident import Resident
from carview.workspace import Workspace

if TYPE_CHECKING:
    from transformers import Dinov2Model

    from carview.orientation.frozen import Tokens

# Raise the revision of the step orientation_model along with this one.
REVISION = 2
_FEATURES = pl.Schema({"view": pl.String, "int8": pl.Binary})


def load_backbone(weights: Weights) -> "Dinov2Model":
    from transformers import Dinov2Model

    from carview.training.pretrained import load_pretrained

    folder = weights.fetch()
    try:
        backbone: Dinov2Model = load_pretrained(Dinov2Model, folder)
    except Exception as error:
        cause = explain(error).splitlines()[0]
        raise weights.error(f"it does not load as a DINOv2 model, which the recipe frozen needs ({cause})") from error
    return backbone


class FeatureCache:
    def __init__(self, workspace: Workspace, backbone: Weights, compute: Compute) -> None:
        self._workspace, self._backbone, self._compute = workspace, backbone, compute
        self._rows = RowCache(workspace.store, f"caches/features/{fingerprint(REVISION, backbone.digest)}", _FEATURES)

    def features(self, views: Sequence[View], description: str) -> Resident:
        """int8 (view, token, channel)."""
        positions = defaultdict(list)
        for position, view in enumerate(views):
            positions[view.key].append(position)

        def compute(missing: list[str]) -> Iterator[dict[str, Any]]:
            features = track(self._extract([views[positions[key][0]] for key in missing]), description, len(missing))
            return ({"view": key, "int8": values.tobytes()} for key, values in zip(missing, features, strict=True))

        rows = (
            (position, np.frombuffer(data, np.int8).reshape(1 + ROWS * COLUMNS, -1))
            for part in self._rows.stream(list(positions), compute)
            for key, data in part.iter_rows(buffer_size=16)
            for position in positions[key]
        )
        return Resident(rows, self._compute.device, self._workspace.home)

    def _extract(self, views: list[View]) -> Iterator[np.ndarray]:
        network, store = self._network, self._workspace.store
        pictures = threaded_map(lambda view: prepare_view(store, view, network.size).pixels, views)
        for batch in batched(pictures, self._compute.batch_size):
            # Its error is less than that of the rounding to int8.
            with torch.no_grad(), low_precision(self._compute.device):
                tokens = network(torch.from_numpy(np.stack(batch)).to(self._compute.device))
            yield from tokens.round().to(torch.int8).cpu().numpy()

    @cached_property
    def _network(self) -> "Tokens":
        from carview.orientation.frozen import Tokens

        return Tokens(load_backbone(self._backbone)).to(self._compute.device)
