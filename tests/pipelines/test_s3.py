import fsspec
import pytest
from moto.server import ThreadedMotoServer

from carview.dataset.export import export_cfv
from carview.status import workspace_status
from carview.storage.places import locate
from carview.workspace import Workspace
from tests.conftest import write_settings
from tests.detector_sets import add_detector_set, write_recipe
from tests.pipelines.conftest import run


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    bucket = fsspec.filesystem("s3", use_listings_cache=False)
    bucket.mkdir("cars")
    yield bucket
    # moto keeps its buckets for the whole process, and fsspec its connection to the server that is about to stop.
    bucket.rm("cars", recursive=True)
    bucket.clear_instance_cache()
    server.stop()


def test_the_graph_on_s3_builds_the_same_dataset_as_on_disk(s3, finished_home, tiny_backbone, tmp_path):
    inputs = finished_home / "inputs"
    for path in filter(lambda path: path.is_file(), inputs.rglob("*")):
        s3.pipe_file(f"cars/in/{path.relative_to(inputs).as_posix()}", path.read_bytes())
    home = write_settings(tmp_path / "home", tiny_backbone, "storage = 's3://cars/derived'")

    assert run(home, "s3://cars/in").errors == []
    found = workspace_status(Workspace.open(home))
    assert found["dataset"] == workspace_status(Workspace.open(finished_home))["dataset"]
    assert found["models"]["orientation"]["version"] == 1
    assert not (home / "data").exists()
    assert run(home).ran == []

    result = export_cfv(Workspace.open(home).store, locate("s3://cars/export", home))
    assert len(s3.ls("cars/export/images")) == result.exported == 3 * 33 + 12

    s3.rm_file("cars/in/walkarounds/polo.mp4")
    assert run(home, until_dataset=True).ran == ["dataset"]


def test_a_detector_trains_from_s3_and_leaves_no_checkpoint_there(s3, tmp_path):
    folder = add_detector_set(tmp_path / "set")
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        s3.pipe_file(f"cars/yolo/detectors/cars/{path.relative_to(folder).as_posix()}", path.read_bytes())
    home = write_recipe(tmp_path / "home", more="storage = 's3://cars/trained'")
    assert run(home, "s3://cars/yolo").errors == []
    assert workspace_status(Workspace.open(home))["models"]["detector-cars"]["version"] == 1
    assert s3.find("cars/trained/caches/checkpoints") == []
    assert run(home).ran == []
