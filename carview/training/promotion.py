"""Which registered version is champion: by its error on validation, unless a person has chosen.

All of it is kept in MLflow, as aliases and tags, so workspaces that share a server agree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from typing import TYPE_CHECKING

from carview.errors import CarviewError
from carview.training.registry import CHAMPION, Registry

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

CHALLENGER = "challenger"
REASON_TAG = "carview.promotion"
_EARLIER_TAG = "carview.earlier_champions"
_HELD_TAG = "carview.held"
_RELEASED_TAG = "carview.released"
# A tag holds 5,000 characters.
_MOST_EARLIER = 500


@dataclass(frozen=True)
class Promotion:
    registry: Registry
    model: str

    def judge(self, version: "ModelVersion", validation_error: Callable[["ModelVersion"], float], basis: str) -> None:
        """Make `version` the champion or the challenger. `basis` says, for people, what the errors are and on what."""
        champion = self.registry.champion(self.model)
        if champion is None:
            self._crown(version, "It became champion since there was none.", self._earlier)
        elif int(champion.version) == int(version.version):
            self._drop_challenger()
        elif self.held:
            self._challenge(version, _held_by(champion))
        else:
            own, best = validation_error(version), validation_error(champion)
            scores = f"{own:.3f} against version {champion.version}'s {best:.3f} {basis}"
            if own <= best:
                self._crown(version, f"It became champion with {scores}.", [*self._earlier, str(champion.version)])
            else:
                self._challenge(version, f"It is worse than the champion: {scores}.")

    def roll_back(self, number: int | None = None) -> "ModelVersion":
        """Make that version champion, by default the one that the champion replaced, and hold it there."""
        if (champion := self.registry.champion(self.model)) is None:
            raise CarviewError(f"{self.registry.workspace.home} has no champion yet. Check CARVIEW_HOME.")
        chosen = self.predecessor() if number is None else self.registry.version(self.model, number)
        if chosen is None:
            raise CarviewError(f"No champion came before version {champion.version}. Name a version with --to.")
        # Held first, so that no run in between can undo the choice.
        self.registry.client.set_registered_model_tag(self.model, _HELD_TAG, str(chosen.version))
        if int(chosen.version) != int(champion.version):
            # Going back drops the champions since then, so that a second rollback goes further back.
            earlier = list(takewhile(str(chosen.version).__ne__, [*self._earlier, str(champion.version)]))
            self._crown(chosen, f"A person chose it over version {champion.version}.", earlier)
            self._challenge(champion, _held_by(chosen))
        return chosen

    def release(self) -> bool:
        """Let new versions compete again. Whether there was a hold."""
        if was_held := bool(self.held):
            self.registry.client.set_registered_model_tag(self.model, _RELEASED_TAG, datetime.now(UTC).isoformat())
            self.registry.client.delete_registered_model_tag(self.model, _HELD_TAG)
        return was_held

    @property
    def held(self) -> str | None:
        """The version that a person has chosen, while the choice holds."""
        return self._tags.get(_HELD_TAG)

    @property
    def last_choice(self) -> list[str | None]:
        """It changes with each hold and each release."""
        tags = self._tags
        return [tags.get(_HELD_TAG), tags.get(_RELEASED_TAG)]

    @property
    def _tags(self) -> dict[str, str]:
        return entry.tags if (entry := self.registry.entry(self.model)) else {}

    @property
    def _earlier(self) -> list[str]:
        """The champions before this one, the latest last."""
        return self._tags.get(_EARLIER_TAG, "").split()

    def predecessor(self) -> "ModelVersion | None":
        """The last champion before this one that has not been deleted."""
        versions = {str(each.version): each for each in self.registry.versions(self.model)}
        # The alias may have been moved back by hand.
        if champion := self.registry.champion(self.model):
            del versions[str(champion.version)]
        return next((versions[number] for number in reversed(self._earlier) if number in versions), None)

    def _crown(self, version: "ModelVersion", reason: str, earlier: list[str]) -> None:
        client, others = self.registry.client, [number for number in earlier if number != str(version.version)]
        client.set_registered_model_tag(self.model, _EARLIER_TAG, " ".join(others[-_MOST_EARLIER:]))
        client.set_model_version_tag(self.model, version.version, REASON_TAG, reason)
        client.set_registered_model_alias(self.model, CHAMPION, version.version)
        self._drop_challenger()

    def _challenge(self, version: "ModelVersion", reason: str) -> None:
        self.registry.client.set_model_version_tag(self.model, version.version, REASON_TAG, reason)
        self.registry.client.set_registered_model_alias(self.model, CHALLENGER, version.version)

    def _drop_challenger(self) -> None:
        if self.registry.aliased(self.model, CHALLENGER):
            self.registry.client.delete_registered_model_alias(self.model, CHALLENGER)


def _held_by(champion: "ModelVersion") -> str:
    return f"Version {champion.version} is held as champion, until `carview rollback {champion.name} --release`."
