"""`carview ui`: Dagster's web server and daemon, and MLflow's server, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from carview.errors import CarviewError
from carview.progress import console
from carview.training.registry import Registry
from carview.workspace import Workspace
from pipelines.instance import dagster_home, open_instance
from pipelines.sensors import sync_partitions

HOST = "127.0.0.1"


def serve_ui(workspace: Workspace, port: int) -> None:
    """Run until interrupted, or until a server stops."""
    registry = Registry(workspace)
    locations = dagster_home(workspace) / "workspace.yaml"
    code = ["--workspace", str(locations)]
    commands = {
        "dagster-webserver": ["dagster_webserver", "--host", HOST, "--port", str(port), *code],
        "dagster-daemon": ["dagster._daemon", "run", *code],
    }
    ports = {port: "--port"}
    if registry.is_local:
        mlflow_port = workspace.settings.mlflow.port
        ports[mlflow_port] = "the setting mlflow.port"
        store = ["--backend-store-uri", registry.uri, "--default-artifact-root", registry.artifact_root]
        listen = ["--host", HOST, "--port", str(mlflow_port), "--workers", "1"]
        commands["mlflow"] = ["mlflow", "server", *store, "--no-serve-artifacts", *listen]
    for number, remedy in ports.items():
        if _is_listening(number):
            raise CarviewError(f"Port {number} is in use. Stop what uses it, or choose another with {remedy}.")

    # Both databases are created here, so that no two servers race to do it.
    workspace.create()
    _ = registry.client
    with open_instance(workspace) as instance:
        sync_partitions(instance, workspace)
    # The repository's workspace.yaml is not in an installed package. JSON is YAML too.
    location = {"module_name": "pipelines.definitions", "attribute": "defs", "location_name": "carview"}
    module = {**location, "working_directory": str(workspace.home)}
    locations.write_text(json.dumps({"load_from": [{"python_module": module}]}))
    environment = os.environ | {
        "CARVIEW_HOME": str(workspace.home),
        "DAGSTER_HOME": str(dagster_home(workspace)),
        # Its workers for language-model jobs would take gigabytes and have nothing to do.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    logs = workspace.home / "logs"
    logs.mkdir(exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(_server(command, environment, logs / f"{name}.log"))
            for name, command in commands.items()
        }
        console.print("Starting the servers…")
        is_announced = False
        while not (stopped := [name for name, server in servers.items() if server.poll() is not None]):
            if not is_announced and all(map(_is_listening, ports)):
                print(f"Dagster: http://{HOST}:{port}\nMLflow:  {registry.ui_url}", flush=True)
                console.print("Press Ctrl-C to stop.")
                is_announced = True
            time.sleep(0.3)
        raise CarviewError(f"{stopped[0]} has stopped. Its log is {logs / stopped[0]}.log.")


@contextmanager
def _server(command: list[str], environment: dict[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    # -P keeps a folder named assets or resources in the working folder from hiding ours.
    arguments = [sys.executable, "-P", "-m", *command]
    with log.open("wb") as output, subprocess.Popen(arguments, env=environment, stdout=output, stderr=output) as server:
        try:
            yield server
        finally:
            server.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
