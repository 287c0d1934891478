"""Backbone features of stored pictures, computed once for each picture's content."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import torch
from transformers import Dinov2Model

from carview.errors import explain
from carview.orientation.framing import View
from carview.orientation.network import Features, Geometry
from carview.orientation.preprocessing import prepare
from carview.parallel import batched, threaded_map
from carview.progress import track
from carview.storage.places import fingerprint
from carview.storage.row_cache import RowCache
from carview.storage.store import Store
from carview.storage.weights import Weights
from carview.training.device import Compute
from carview.training.pretrained import load_pretrained

# Raise the revision of the step orientation_model along with this one.
REVISION = 1
_FEATURES = pl.Schema({"view": pl.String, "float16": pl.Binary})


def load_backbone(weights: Weights) -> Dinov2Model:
    folder = weights.fetch()
    try:
        backbone: Dinov2Model = load_pretrained(Dinov2Model, folder)
    except Exception as error:
        raise weights.error(f"it does not load as a DINOv2 model ({explain(error).splitlines()[0]})") from error
    return backbone


class FeatureCache:
    def __init__(self, store: Store, backbone: Weights, compute: Compute, geometry: Geometry) -> None:
        self._store, self._backbone, self._compute, self.geometry = store, backbone, compute, geometry
        name = f"caches/features/{fingerprint(REVISION, backbone.digest, asdict(geometry))}"
        self._rows = RowCache(store, name, _FEATURES)

    def features(self, views: Sequence[View], description: str) -> torch.Tensor:
        """float16 (view, cell, channel), on the CPU."""
        positions = defaultdict(list)
        for position, view in enumerate(views):
            positions[view.key].append(position)

        def compute(missing: list[str]) -> Iterator[dict[str, Any]]:
            features = track(self._extract([views[positions[key][0]] for key in missing]), description, len(missing))
            return ({"view": key, "float16": values.tobytes()} for key, values in zip(missing, features, strict=True))

        table = None
        for part in self._rows.stream(list(positions), compute):
            for key, data in part.iter_rows():
                values = np.frombuffer(data, np.float16).reshape(self.geometry.cells**2, -1)
                if table is None:
                    table = np.empty((len(views), *values.shape), np.float16)
                table[positions[key]] = values
        return torch.from_numpy(table)

    def _extract(self, views: list[View]) -> Iterator[np.ndarray]:
        def load(view: View) -> np.ndarray:
            size = self.geometry.width, self.geometry.height
            return prepare(self._store.read_picture(view.picture), view.picture, size, view.crop, view.mirror)

        for batch in batched(threaded_map(load, views), self._compute.batch_size):
            yield from self._network(torch.from_numpy(np.stack(batch))).cpu().numpy()

    @cached_property
    def _network(self) -> Features:
        return Features(load_backbone(self._backbone), self.geometry).to(self._compute.device)
