"""Settings: `carview.toml` in the workspace, overridden by variables such as `CARVIEW_DETECTORS__PLATE`."""

import json
import textwrap
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from carview.errors import CarviewError, nearest_hint
from carview.storage.text import decode_text

FILE_NAME = "carview.toml"
Size = Literal["full", "reduced"]


class Section(BaseModel, extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False):
    pass


class DetectorSettings(Section):
    plate: str = Field("Panoramax/detect_face_plate_sign", min_length=1)
    """Finds plates, and faces if it has that class. A local file or folder, a hub name, or a registered version."""
    vehicle: str = Field("Ultralytics/YOLO11", min_length=1)
    """Finds cars, trucks, buses and people. A local file or folder, a hub name, or a registered version."""
    aerial: str = Field("rfonod/geo-trax", min_length=1)
    """Finds cars, trucks and buses from a drone. A local file or folder, a hub name, or a registered version."""


class DetectorRecipe(Section):
    start: str = ""
    """YOLO weights to fine-tune, named as in [detectors], or an architecture such as yolo11n.yaml to train from
    scratch. Empty fine-tunes the YOLO in [detectors] that has the folder's name, or else takes yolo11n.yaml."""
    epochs: int = Field(50, ge=1)
    """Passes over the training pictures."""
    image_size: int = Field(640, ge=64, multiple_of=32)
    """Pictures are scaled to this longer side. Time grows with its square; small objects need more."""
    batch_size: int = Field(16, ge=2)
    """Pictures in each step. Lower it if memory runs out."""
    learning_rate: float = Field(0.002, gt=0)
    """AdamW's peak. Lower keeps more of what pretrained weights know."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the first weights, the order of pictures and their augmentation."""


class DetectorTrainingSettings(DetectorRecipe):
    use_reviews: bool = False
    """Whether pictures whose masks a reviewer has corrected join detectors/plate/, or stand in for it."""
    by_name: dict[str, DetectorRecipe] = {}
    """Any of the above for one detector, in a section such as [detector_training.by_name.plate]."""

    def recipe(self, detector: str) -> DetectorRecipe:
        return DetectorRecipe(**{**self.model_dump(exclude={"by_name", "use_reviews"}), **self._overrides(detector)})

    def start_setting(self, detector: str) -> str:
        """The name of the setting that decides, or would decide, this detector's start."""
        is_shared = self.start and "start" not in self._overrides(detector)
        return "detector_training.start" if is_shared else f"detector_training.by_name.{_as_variable(detector)}.start"

    def unused_names(self, detectors: list[str]) -> list[str]:
        return [name for name in self.by_name if _as_variable(name) not in map(_as_variable, detectors)]

    def _overrides(self, detector: str) -> dict[str, Any]:
        # The file's spelling of a name comes before a variable's, so the variable wins.
        own = [recipe for name, recipe in self.by_name.items() if _as_variable(name) == _as_variable(detector)]
        return {key: value for recipe in own for key, value in recipe.model_dump(exclude_unset=True).items()}


def _as_variable(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


class PrivacySettings(Section):
    mask_confidence: float = Field(0.05, gt=0, le=1)
    """A detection from this score up is masked. Lower hides more plates, and more of the car."""
    clear_confidence: float = Field(0.25, gt=0, le=1)
    """A plate must score this much to show that the main vehicle's plate was found, or to hold a masked picture."""
    padding: float = Field(0.1, ge=0, le=1)
    """Each side of a mask moves out by this share of the plate's or face's shorter side."""
    detail: int = Field(1280, ge=640, le=4096)
    """Large pictures are searched for plates again at up to this many pixels. More finds smaller plates, slowly."""
    mask_bumpers: bool = True
    """Whether a video's other near vehicles have the band masked in which a plate can sit. Their plates are
    often too small, slanted or hidden for the detector."""
    skew: Literal["safe", "paper", "none"] = "safe"
    """safe trims a mask's corners to the slant that the plate is seen to have. paper trims by the car's angle, which
    uncovers parts of plates and gives the angle away: it is for experiments. none keeps whole boxes."""
    skew_fraction: float = Field(0.2, ge=0, le=0.9)
    """For skew = "paper": the share of a plate's height by which two corners move in a side view."""


class DatasetSettings(Section):
    test_share: float = Field(0.2, gt=0, lt=1)
    """Share of vehicles for test. A change steers new vehicles and moves none."""
    validation_share: float = Field(0.1, gt=0, lt=1)
    """Share of vehicles for validation, which picks the checkpoint and decides on promotion."""

    @model_validator(mode="after")
    def _leave_vehicles_to_train_on(self) -> Self:
        if self.test_share + self.validation_share >= 1:
            raise ValueError("test_share and validation_share must add up to less than 1")
        return self


_FINE_TUNING_ONLY = ("start", "head", "augmentation", "image_size")
_RECIPES: dict[str, dict[str, Any]] = {
    "paper": {
        **{"backbone": "ConvNeXt-S", "head": "multi_task", "renders": 0},
        **{"epochs": 100, "learning_rate": 5e-4, "batch_size": 512, "weight_decay": 0.01},
    },
    "fine_tune": {
        "backbone": "ConvNeXt-S",
        "epochs": 30,
        "learning_rate": 5e-4,
        "batch_size": 128,
        "weight_decay": 0.05,
    },
}


class OrientationSettings(Section):
    recipe: Literal["frozen", "paper", "fine_tune"] = "frozen"
    """frozen trains a small head on a fixed backbone, in about a minute on a CPU. paper and fine_tune train the whole
    backbone and want a GPU. The values below are frozen's: another recipe gives its own to those that you leave out."""
    backbone: str = Field("facebook/dinov2-small", min_length=1)
    """For frozen, a DINOv2 model in transformers' format: a local folder or a model hub name. For the others,
    ResNet-18, ConvNeXt-S, Swin-S, any timm name, or a timm model's folder."""
    epochs: int = Field(6, ge=1)
    """Passes over the training pictures. frozen makes two rounds of this many."""
    learning_rate: float = Field(0.004, gt=0)
    """AdamW's highest."""
    batch_size: int = Field(32, ge=2)
    """Pictures in each step."""
    weight_decay: float = Field(0.3, ge=0)
    """AdamW's."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the first weights, the order of pictures and their augmentation."""
    renders: int = Field(768, ge=0, le=100_000)
    """Rendered photos that join the training pictures, so that the model knows other heights and distances than yours.
    Each takes about 0.15 s on 2 cores, once."""
    train_on_flagged: bool = True
    """Whether pictures that are held from export still train and validate the model."""
    start: Literal["imagenet", "random"] = "imagenet"
    """Not for frozen: imagenet for the backbone's pretrained weights, or random."""
    head: Literal["bins", "classification", "regression", "multi_task"] = "bins"
    """Not for frozen: bins, or the paper's classification, regression or multi_task."""
    augmentation: Literal["none", "weak", "randaugment"] = "weak"
    """Not for frozen: none, weak or randaugment."""
    image_size: int = Field(224, ge=32, le=1024)
    """Not for frozen: pictures are stretched to a square of this side. Time grows with its square."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in_the_recipe(cls, given: Any) -> Any:
        return {**_RECIPES.get(str(given.get("recipe")), {}), **given} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _refuse_what_would_be_ignored(self) -> Self:
        for name in _FINE_TUNING_ONLY if self.recipe == "frozen" else ():
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} has no effect with the recipe frozen; set recipe to paper or fine_tune")
        return self


class FlightSettings(Section):
    detections_per_second: float = Field(10, ge=5, le=240)
    """How often the aerial detector looks at a flight. The boxes of the frames between are filled in."""
    detail: int = Field(3840, ge=320, le=8192)
    """A frame is searched in tiles, at up to this longer side. Less is faster, and loses small vehicles."""
    metres_per_pixel: float = Field(0, ge=0, le=2)
    """On the ground, at the centre of a flight's first frame. 0 takes the scale from the length of the cars."""
    metres_per_pixel_by_flight: dict[str, Annotated[float, Field(gt=0, le=2)]] = {}
    """The same for single flights, such as { "ring-road.mp4" = 0.08 }."""
    car_length: float = Field(4.5, ge=2, le=7)
    """The median car's, in metres. It sets the scale where no metres_per_pixel does."""
    block_seconds: float = Field(15, ge=5)
    """Flights are split into train, validation and test in blocks of this length."""
    test_flights: list[str] = []
    """Flights that are set aside whole for test."""


PaperNetwork = Literal["vsnet", "drn_c_26", "drn_c_42", "drn_d_22", "drn_d_38", "drn_d_54"]


class StateModelSettings(Section):
    epochs: int = Field(16, ge=1)
    """Passes over the training clips, for the model vehicle-state."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the first weights, the order of crops and their augmentation."""
    still: Literal["zoom", PaperNetwork, "none"] = "zoom"
    """The network of vehicle-state-still, which sees one picture. zoom fine-tunes a backbone on views of the target.
    vsnet, drn_c_26, drn_c_42, drn_d_22, drn_d_38 and drn_d_54 are the paper's, and want a GPU. none skips the model."""
    still_epochs: int = Field(0, ge=0)
    """Passes over the training pictures. 0 takes the network's own number: 10 for zoom, and 200 for the paper's."""
    backbone: str = Field("ResNet-18", min_length=1)
    """For zoom: ResNet-18, the timm name of another convolutional network, or a timm model's folder."""
    image_size: int = Field(512, ge=64, le=1024)
    """For the paper's networks: pictures are stretched to a square of this side. Time grows with its square."""
    mosaic: bool = True
    """For the paper's networks: whether each four crops of a batch also make a mosaic with a soft label."""
    colour: bool = True
    """For the paper's networks: whether brightness, contrast, saturation and hue are jittered."""
    smoothing: float = Field(0.7, ge=0, le=1)
    """For mosaics: the share of a soft label that is spread evenly over the states, which is the paper's alpha."""


class ExperimentSettings(Section):
    tables: list[Literal[1, 2, 3, 5]] = []
    """The orientation paper's tables that the Dagster UI lists as partitions. `carview experiments` adds its own."""
    size: Size = "reduced"
    """full is the papers' own, for a GPU: 100 epochs at 224 px for orientation and 200 at 512 px for VSNet, on every
    picture. reduced takes the values below."""
    epochs: int = Field(10, ge=1)
    """At reduced size."""
    image_size: int = Field(96, ge=32, le=1024)
    """At reduced size."""
    batch_size: int = Field(32, ge=2)
    """At reduced size, for orientation."""
    pictures: int = Field(2000, ge=2)
    """At reduced size, the most that are trained on, and the most that validate."""
    resnet: str = Field("ResNet-18", min_length=1)
    """The backbone of the tables' ResNet rows, named as orientation.backbone is for the recipe paper."""
    convnext: str = Field("ConvNeXt-S", min_length=1)
    """Of the ConvNeXt rows."""
    swin: str = Field("Swin-S", min_length=1)
    """Of the Swin rows."""


class MlflowSettings(Section):
    tracking_uri: str = ""
    """Address of your MLflow server. Empty keeps an MLflow database in the workspace."""
    port: int = Field(5000, ge=1, le=65535)
    """Where `carview ui` serves the workspace's MLflow database, and so where links to runs point."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CARVIEW_", env_nested_delimiter="__", env_ignore_empty=True, use_attribute_docstrings=True
    )

    inputs: str = ""
    """A folder or s3:// URL. Empty means the place last given to `carview run --inputs`, or else inputs/."""
    storage: str = Field("data", min_length=1)
    """A folder or s3:// URL for all derived data. It holds unmasked pictures: keep it as private as the inputs."""
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    """auto, cpu, cuda or mps. auto takes CUDA, then Apple's GPU, then the CPU."""
    interpolation: Literal["camera_path", "linear"] = "camera_path"
    """camera_path labels frames by where the camera stood, and needs one key angle or none. linear is the paper's
    method, which assumes an even walk between keys."""
    detectors: DetectorSettings = DetectorSettings()
    detector_training: DetectorTrainingSettings = DetectorTrainingSettings()
    privacy: PrivacySettings = PrivacySettings()
    dataset: DatasetSettings = DatasetSettings()
    orientation: OrientationSettings = OrientationSettings()
    flights: FlightSettings = FlightSettings()
    state_model: StateModelSettings = StateModelSettings()
    experiments: ExperimentSettings = ExperimentSettings()
    mlflow: MlflowSettings = MlflowSettings()

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], *_: PydanticBaseSettingsSource, **sources: PydanticBaseSettingsSource
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return sources["env_settings"], sources["init_settings"]


def load_settings(home: Path) -> Settings:
    file = home / FILE_NAME
    try:
        values = tomllib.loads(decode_text(file.read_bytes(), FILE_NAME)) if file.exists() else {}
        return Settings(**values)
    except tomllib.TOMLDecodeError as error:
        raise CarviewError(
            f"{file}: {error}. Correct that line. Text needs straight quotes, and a Windows path single ones."
        ) from error
    except SettingsError as error:
        raise CarviewError(f"{error}. Name one setting per variable, as in CARVIEW_DETECTORS__PLATE.") from error
    except ValidationError as error:
        faults = " ".join(_describe(fault) for fault in error.errors())
        raise CarviewError(f"{file}, or a CARVIEW_ variable: {faults}") from error


def _describe(fault: Any) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"There is no setting {name}.{nearest_hint(name, setting_names())}"
    if isinstance(fault["input"], dict) and fault["type"] == "value_error":
        return f"In [{name}], {fault['ctx']['error']}."
    return f"{name} is {fault['input']!r}. {fault['msg']}."


def setting_names() -> list[str]:
    names = []
    for name, field in Settings.model_fields.items():
        is_section = isinstance(field.default, Section)
        names += [f"{name}.{inner}" for inner in type(field.default).model_fields] if is_section else [name]
    return names


def commented_defaults(model: type[BaseModel] = Settings) -> str:
    """A `carview.toml` that changes nothing and shows every setting."""
    text = ""
    for name, field in model.model_fields.items():
        if isinstance(field.default, Section):
            text += f"[{name}]\n{commented_defaults(type(field.default))}"
        else:
            comment = textwrap.indent(textwrap.fill(field.description or "", 100), "## ")
            text += f"{comment}\n# {name} = {json.dumps(field.default)}\n\n"
    return text
