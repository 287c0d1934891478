import shutil
import socket
import subprocess
import sys

import pytest

from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.run import Runner
from tests.conftest import write_settings
from tests.scenes import add_photos, add_walkaround, detectors_for

VIDEOS = ["=golf [1].mp4", "may/Citroën #2.MOV", "polo.mp4"]
HELD_FRAMES = (1, 2, 18)


def run(home, inputs=None, **options):
    return Runner(detectors_for(home, inputs), **options).run()


def fill_inputs(inputs):
    for seed, name in enumerate(VIDEOS):
        add_walkaround(inputs, name, seed, without_car=HELD_FRAMES)
    add_photos(inputs / "photos" / "dealer", range(10, 13))
    add_photos(inputs / "evaluation" / "street", range(20, 23), ids=False, angles=(10, 120, 260))


def through_pyfunc(home, photo):
    """The champion's angle, in a fresh process that lacks the libraries which a version does not require."""
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['av', 'cv2', 'dagster', 'pydantic_settings', 'upath']));"
        "import mlflow, pandas; mlflow.set_tracking_uri(sys.argv[1]);"
        "model = mlflow.pyfunc.load_model('models:/orientation@champion');"
        "print(model.predict(pandas.DataFrame({'image': [open(sys.argv[2], 'rb').read()]}))['angle'][0])"
    )
    command = [sys.executable, "-c", script, Registry(Workspace.open(home)).uri, photo]
    return float(subprocess.check_output(command, cwd=photo.parent))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="session")
def finished_home(tmp_path_factory, tiny_backbone):
    """A workspace after one whole run. Tests that change anything take `copied_home`."""
    home = write_settings(tmp_path_factory.mktemp("finished") / "home", tiny_backbone)
    fill_inputs(home / "inputs")
    assert run(home).errors == []
    return home


@pytest.fixture
def copied_home(finished_home, tmp_path):
    return shutil.copytree(finished_home, tmp_path / "copy")
