"""MLflow: runs, registered versions and the `champion` alias. mlflow is slow to import, so it loads on first use."""

import logging
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import carview
from carview.errors import CarviewError
from carview.storage.databases import created_whole
from carview.storage.places import write_whole
from carview.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run
    from mlflow.entities.model_registry import ModelVersion, RegisteredModel

CHAMPION = "champion"
FINGERPRINT_TAG = "carview.fingerprint"

# Without it, MLflow opens the experiment in its view for language models.
_TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}
_ARTIFACT_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


@dataclass(frozen=True)
class Registry:
    workspace: Workspace

    @property
    def is_local(self) -> bool:
        return not self.workspace.settings.mlflow.tracking_uri

    @property
    def uri(self) -> str:
        return self.workspace.settings.mlflow.tracking_uri or f"sqlite:///{self._database.as_posix()}"

    @property
    def artifact_root(self) -> str:
        return (self._database.parent / "artifacts").as_uri()

    @property
    def _database(self) -> Path:
        return self.workspace.home / "mlflow" / "mlflow.db"

    @cached_property
    def client(self) -> "MlflowClient":
        from mlflow import MlflowClient

        # It logs each error with its traceback, and then raises it.
        logging.getLogger("mlflow").setLevel(logging.CRITICAL)
        if not self.is_local:
            return MlflowClient(self.uri, self.uri)
        with created_whole([self._database, self._database.with_suffix(".db-journal")]):
            client = MlflowClient(self.uri, self.uri)
            self._follow_move()
        return client

    def _follow_move(self) -> None:
        """MLflow stores absolute addresses, so a copied workspace would read and write the original's artifacts."""
        marker = self._database.with_name("artifact-root.txt")
        before = marker.read_text() if marker.exists() else None
        if before == self.artifact_root:
            return
        if before:
            with closing(sqlite3.connect(self._database)) as database, database:
                for table, column in _ARTIFACT_COLUMNS.items():
                    update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    database.execute(update, (f"{before}/", f"{self.artifact_root}/"))
        write_whole(marker, self.artifact_root.encode())

    @property
    def _is_empty(self) -> bool:
        """Lets a question be answered without importing mlflow, or creating a database to ask."""
        return self.is_local and not self._database.exists()

    def find_run(self, model: str, fingerprint: str) -> "Run | None":
        if self._is_empty or not (experiment := self.client.get_experiment_by_name(model)):
            return None
        # The tag is set last, so a run that was killed while it logged is not found.
        runs = self.client.search_runs([experiment.experiment_id], f"tags.`{FINGERPRINT_TAG}` = '{fingerprint}'")
        return runs[-1] if runs else None

    @contextmanager
    def new_run(self, model: str, fingerprint: str, tags: Mapping[str, str]) -> Iterator["Run"]:
        location = f"{self.artifact_root}/{model}" if self.is_local else None
        experiment = self.client.get_experiment_by_name(model)
        if experiment and experiment.lifecycle_stage == "deleted":
            raise CarviewError(
                f"The MLflow experiment {model} has been deleted, but still holds its name. Restore it with "
                f"`mlflow experiments restore -x {experiment.experiment_id}`, or purge it with `mlflow gc`."
            )
        experiment_id = (
            experiment.experiment_id if experiment else self.client.create_experiment(model, location, _TRAINING_VIEW)
        )
        run = self.client.create_run(experiment_id, tags={"mlflow.runName": f"{model}-{fingerprint[:8]}", **tags})
        try:
            yield run
        except BaseException:
            self.client.set_terminated(run.info.run_id, "FAILED")
            raise
        self.client.set_terminated(run.info.run_id)
        self.client.set_tag(run.info.run_id, FINGERPRINT_TAG, fingerprint)

    def find_version(self, model: str, fingerprint: str) -> "ModelVersion | None":
        if self._is_empty:
            return None
        versions = self.client.search_model_versions(f"name = '{model}' and tags.`{FINGERPRINT_TAG}` = '{fingerprint}'")
        return versions[0] if versions else None

    def versions(self, model: str) -> "list[ModelVersion]":
        return [] if self._is_empty else list(self.client.search_model_versions(f"name = '{model}'"))

    def register(
        self, model: str, run: "Run", tags: Mapping[str, str], requirements: Iterable[str], **pyfunc: Any
    ) -> "ModelVersion":
        """Log a pyfunc to `run` and make it a new version of `model`. It needs `requirements` as installed here."""
        import mlflow

        # carview is on no package index, so its name in the requirements would install a stranger's package.
        pyfunc["code_paths"] = list(carview.__path__)
        pyfunc["pip_requirements"] = [f"{name}=={installed_version(name).partition('+')[0]}" for name in requirements]
        client = self.client
        # Logging and registering a model go by MLflow's global address, which the caller must get back as it was.
        previous = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
        mlflow.set_tracking_uri(self.uri)
        try:
            with mlflow.start_run(run.info.run_id), warnings.catch_warnings():
                # An example would be a picture, stored where the masking gate cannot hold it back.
                warnings.filterwarnings("ignore", ".*An input example was not provided")
                logged = mlflow.pyfunc.log_model(name=model, **pyfunc)
            if not client.search_registered_models(f"name = '{model}'"):
                client.create_registered_model(model)
            source, run_id = logged.model_uri, run.info.run_id
            return client.create_model_version(model, source, run_id, dict(tags), model_id=logged.model_id)
        finally:
            mlflow.set_tracking_uri(previous)  # type: ignore[arg-type]

    def champion(self, model: str) -> "ModelVersion | None":
        return self.aliased(model, CHAMPION)

    def aliased(self, model: str, alias: str) -> "ModelVersion | None":
        entry = self.entry(model)
        version = entry.aliases.get(alias) if entry else None
        return self.client.get_model_version(model, version) if version else None

    def version(self, model: str, number: int) -> "ModelVersion":
        if number not in (numbers := sorted(int(version.version) for version in self.versions(model))):
            known = f"Its versions run from {numbers[0]} to {numbers[-1]}" if numbers else "It has none yet"
            raise CarviewError(f"The model {model} has no version {number}. {known}.")
        return self.client.get_model_version(model, str(number))

    def entry(self, model: str) -> "RegisteredModel | None":
        if self._is_empty or not self.client.search_registered_models(f"name = '{model}'"):
            return None
        return self.client.get_registered_model(model)

    def download(self, version: "ModelVersion", path: str) -> Path:
        """A folder of the version's files. One in the workspace is used where it lies."""
        from mlflow.artifacts import download_artifacts

        location = self.client.get_model_version_download_uri(version.name, version.version)
        return Path(download_artifacts(f"{location}/{path}", tracking_uri=self.uri))

    def run_url(self, run: "Run") -> str:
        return f"{self.ui_url}/#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"

    def version_url(self, version: "ModelVersion") -> str:
        return f"{self.ui_url}/#/models/{version.name}/versions/{version.version}"

    @property
    def ui_url(self) -> str:
        address = urlsplit(self.uri)
        if address.scheme not in ("http", "https"):
            return f"http://127.0.0.1:{self.workspace.settings.mlflow.port}"
        # A password in the address must not reach Dagster's event log.
        return address._replace(netloc=address.netloc.rpartition("@")[2]).geturl().rstrip("/")
