"""One partition for each flight, from the file to its labelled crops."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import dagster as dg

from assets.reporting import explained, materialized, picture, table
from carview.drone.outputs.diagram import time_space_diagram
from carview.drone.steps import Flight
from carview.storage.store import Version

flights = dg.DynamicPartitionsDefinition(name="flights")
_MOST_EVENTS = 200


_flight_asset = partial(
    dg.asset, group_name="flights", partitions_def=flights, required_resource_keys={"workspace", "detectors"}
)


@contextmanager
def _flight(context: dg.AssetExecutionContext) -> Iterator[Flight]:
    flight = Flight(context.resources.workspace, context.resources.detectors, context.partition_key)
    with explained(), flight.attempt():
        yield flight


def _notices(version: Version) -> str | None:
    return " ".join(line[0].upper() + line[1:] for line in version.summary["notices"]) or None


@_flight_asset(kinds={"file"})
def raw_flight(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """A drone's video in the inputs, known by the hash of its content."""
    with _flight(context) as flight:
        return materialized(flight.raw_flight, file=dg.MetadataValue.path(str(flight.file.path)))


@_flight_asset(deps=[raw_flight], kinds={"pytorch"})
def vehicle_detections(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The boxes of cars, trucks and buses: from the aerial detector, or from the MOT file beside the video."""
    with _flight(context) as flight:
        return materialized(flight.vehicle_detections)


@_flight_asset(deps=[vehicle_detections], kinds={"opencv"})
def tracks(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """Each vehicle's box, place on the ground and speed in every frame, with the camera's motion taken out."""
    with _flight(context) as flight:
        return materialized(flight.tracks, notices=_notices(flight.tracks))


@_flight_asset(deps=[tracks], kinds={"polars"})
def vehicle_states(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """Each vehicle's lane and state, from its path and from states.csv. A doubtful stretch has no state."""
    with _flight(context) as flight:
        version = flight.vehicle_states
        return materialized(
            version,
            time_space_diagram=picture(time_space_diagram(version.table())),
            first_events=table(version.table("events").head(_MOST_EVENTS).to_dicts()),
            notices=_notices(version),
        )


@_flight_asset(deps=[vehicle_states], kinds={"pyav"})
def state_crops(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """A crop with its five nearest vehicles, and a short clip, for moments that are balanced between the states."""
    with _flight(context) as flight:
        return materialized(flight.finish())
