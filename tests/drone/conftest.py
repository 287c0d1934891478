import pytest

from tests.drone.flights import film


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    """The scripted flight's video and truth, on a curved road."""
    video = tmp_path_factory.mktemp("flight") / "ring.mp4"
    return video, film(video, curvature=1 / 150)
