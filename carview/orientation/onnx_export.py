"""A network as one ONNX file, with its preprocessing from the resized picture on."""

import logging
import warnings

import torch
from upath import UPath

from carview.orientation import MODEL_NAME
from carview.orientation.network import Network
from carview.orientation.versions import load_version, require_champion
from carview.storage.places import write_whole
from carview.training.device import Compute
from carview.training.registry import Registry


def export_onnx(registry: Registry, folder: UPath, number: int | None = None) -> UPath:
    """Write that version, by default the champion, as `orientation-<version>.onnx`."""
    version = require_champion(registry) if number is None else registry.version(MODEL_NAME, number)
    path = folder / f"{MODEL_NAME}-{version.version}.onnx"
    write_whole(path, to_onnx(load_version(registry, version, Compute("cpu")).network))
    return path


def to_onnx(network: Network) -> bytes:
    """Inputs `pixels` and `aspect`, outputs `angle` and `interval`, for a batch of any size."""
    width, height = network.size
    example = torch.zeros(2, height, width, 3, dtype=torch.uint8), torch.ones(2)
    # The exporter reports on its own workings, and on operators that no network of ours uses.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            example,
            input_names=["pixels", "aspect"],
            output_names=["angle", "interval"],
            dynamic_shapes=({0: "batch"}, {0: "batch"}),
            verbose=False,
        )
    assert program is not None
    # Its notes on each node hold stack traces, with the paths of the machine that made it.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    data: bytes = program.model_proto.SerializeToString()
    return data
