"""Bayesian search over the training's settings, judged on the validation vehicles alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from carview.errors import CarviewError, DivergedError
from carview.orientation.steps import Orientation
from carview.orientation.tracking import log_training
from carview.settings import OrientationSettings
from carview.storage.places import fingerprint
from carview.training.device import Compute
from carview.training.registry import Registry
from carview.training.runs import log_metrics, log_params

EXPERIMENT = "orientation-tuning"
_RANDOM_TRIALS = 4


class Trial(NamedTuple):
    number: int
    values: dict[str, Any]
    validation_cmae: float | None
    """None if it diverged."""


def search_space(settings: OrientationSettings) -> dict[str, BaseDistribution]:
    """Around the present settings. Batches only get smaller, since a larger one may not fit the device."""
    decay = settings.weight_decay or 1e-3
    return {
        "learning_rate": FloatDistribution(settings.learning_rate / 10, settings.learning_rate * 10, log=True),
        "weight_decay": FloatDistribution(decay / 10, decay * 10, log=True),
        "batch_size": IntDistribution(max(2, settings.batch_size // 4), settings.batch_size, log=True),
    }


def _as_typed(value: float) -> float:
    """Three digits, so that what a person copies into the settings is what was tried."""
    return value if isinstance(value, int) else float(f"{value:.3g}")


def best_trial(trials: list[Trial]) -> Trial:
    if not (
        finished := [(trial.validation_cmae, trial.number) for trial in trials if trial.validation_cmae is not None]
    ):
        raise CarviewError("Every trial diverged. Lower orientation.learning_rate, around which the search looks.")
    return trials[min(finished)[1] - 1]


@dataclass(frozen=True)
class Search:
    registry: Registry
    compute: Compute

    def run(self, count: int) -> Iterator[Trial]:
        """The first trial takes the present settings. The search is seeded and its trials are stored, so it repeats
        no training when it is run again, or with more trials."""
        workspace = self.registry.workspace
        present, split = workspace.settings.orientation, workspace.store.require_current("vehicle_split")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=present.seed)
        study, space, trials = optuna.create_study(sampler=sampler), search_space(present), []
        study.enqueue_trial({**present.model_dump(include=set(space)), "weight_decay": present.weight_decay or 1e-3})
        key = fingerprint(split.fingerprint, present.model_dump(), count)
        with self.registry.new_run(EXPERIMENT, key, {}) as parent:
            for number in range(1, count + 1):
                asked = study.ask(space)
                values = {name: _as_typed(value) for name, value in asked.params.items()}
                trials.append(Trial(number, values, self._try(present.model_copy(update=values), number, parent)))
                error = trials[-1].validation_cmae
                # As bad as a guess, which steers the search away from there.
                study.tell(asked, 90 if error is None else error)
                yield trials[-1]
            best = best_trial(trials)
            log_params(self.registry, parent, {"trials": count, "best_trial": best.number, **best.values})
            log_metrics(self.registry, parent, [("validation/cmae", study.best_value, 0)])

    def _try(self, settings: OrientationSettings, number: int, parent: Any) -> float | None:
        workspace = self.registry.workspace
        tags = {"mlflow.parentRunId": parent.info.run_id, "mlflow.runName": f"trial-{number}"}
        try:
            model = Orientation(workspace, self.compute, settings).train(
                workspace.store.require_current("vehicle_split"), step="tuning_trial", keep_weights=False
            )
        except DivergedError:
            with self.registry.new_run(EXPERIMENT, parent.info.run_id, tags) as run:
                log_params(self.registry, run, settings.model_dump())
            self.registry.client.set_terminated(run.info.run_id, "FAILED")
            return None
        log_training(self.registry, model, tags, EXPERIMENT)
        error: float = model.summary["validation_cmae"]
        return error
