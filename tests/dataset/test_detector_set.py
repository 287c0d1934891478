import shutil

import pytest
from PIL import Image

from carview.dataset.detector_set import DetectorSet
from carview.errors import InputError
from tests.detector_sets import add_detector_set
from tests.scenes import detectors_for


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "inputs" / "detectors" / "cars"


def build(folder):
    detectors = detectors_for(folder.parents[2])
    return DetectorSet(detectors.workspace, detectors, folder.name).dataset


def splits(folder):
    return dict(build(folder).table().select("image", "split").iter_rows())


def by_subfolder(folder):
    return {(image.split("/")[1], split) for image, split in splits(folder).items()}


def test_a_given_split_is_kept(folder):
    add_detector_set(folder, {"train": [0, 1], "Valid": [2], "test": [3], "more": [4]})
    assert by_subfolder(folder) == {("train", "train"), ("Valid", "validation"), ("test", "test"), ("more", "train")}


def test_validation_is_taken_from_train_where_none_is_given(folder):
    add_detector_set(folder, {"train": range(10), "test": [10]})
    assert by_subfolder(folder) == {("train", "train"), ("train", "validation"), ("test", "test")}


def test_a_site_stays_on_one_side_and_the_largest_trains(folder):
    add_detector_set(folder, {"bonn": range(2), "graz": range(2, 9), "lyon": range(9, 12)})
    assert by_subfolder(folder) == {("graz", "train"), ("lyon", "validation"), ("bonn", "test")}


def test_new_pictures_move_none_and_a_copy_follows_its_original(folder):
    before = splits(add_detector_set(folder, {"": range(10)}))
    assert sorted(before.values()) == ["test"] * 2 + ["train"] * 7 + ["validation"]
    original = folder / next(image for image, split in before.items() if split == "validation")
    Image.open(original).resize((384, 256)).save(folder / "images" / "copy.jpg", quality=95)
    after = splits(add_detector_set(folder, {"": range(10, 20)}))
    assert before.items() <= after.items()
    assert after["images/copy.jpg"] == "validation"


def test_one_site_alone_cannot_be_validated(folder):
    with pytest.raises(InputError, match="no picture with a box is left for validation"):
        build(add_detector_set(folder, {"bonn": range(4)}))


def test_a_training_picture_in_a_given_validation_set_is_pointed_out(folder):
    (notice,) = build(add_detector_set(folder, {"train": [0, 1], "val": [1, 2]})).summary["notices"]
    assert "1 validation or test pictures, such as images/val/1.png, are near-duplicates" in notice


def test_every_faulty_file_is_named_at_once(folder):
    add_detector_set(folder)
    (folder / "images" / "train" / "1.png").write_text("not a picture")
    (folder / "labels" / "val" / "8.txt").write_text("0 96 64 100 100")
    with pytest.raises(InputError) as raised:
        build(folder)
    named = [line.partition(":")[0] for line in str(raised.value).splitlines()]
    assert named == ["detectors/cars/images/train/1.png", "detectors/cars/labels/val/8.txt, line 1"]


def test_two_lists_of_classes_must_agree(folder):
    add_detector_set(folder)
    shutil.copy(folder / "classes.txt", folder / "labels")
    assert build(folder).summary["splits"]["train"]["boxes"] == {"car": 8, "plate": 8}
    (folder / "labels" / "classes.txt").write_text("plate\ncar\n")
    with pytest.raises(InputError, match="numbers the classes otherwise"):
        build(folder)


def test_the_aerial_stills_hold_the_boxes_that_their_makers_counted(shared, folder):
    folder.parent.mkdir(parents=True)
    folder.symlink_to(shared / "data" / "drone" / "stills")
    sizes = build(folder).summary["splits"].values()
    assert [sum(size["boxes"][name] for size in sizes) for name in ("car", "bus", "truck")] == [2384, 75, 5]


def test_a_given_split_is_known_by_its_usual_names_at_any_depth(folder):
    add_detector_set(folder, {"train2017": [0, 1], "bonn/val2017": [2], "testing": [3], "test-dev": [4], "valley": [5]})
    given = {"train2017": "train", "bonn": "validation", "testing": "test", "test-dev": "test", "valley": "train"}
    assert dict(by_subfolder(folder)) == given


def test_pictures_moved_into_train_are_no_longer_tested(folder):
    add_detector_set(folder, {"": range(10)})
    assert "test" in splits(folder).values()
    shutil.rmtree(folder)
    add_detector_set(folder, {"train": range(10)})
    assert set(splits(folder).values()) == {"train", "validation"}


def flat_aerial_set(folder, seeds_by_prefix):
    aerial = add_detector_set(folder.with_name("aerial"), seeds_by_prefix)
    for file in list(aerial.glob("*/*/*")):
        file.rename(file.parents[1] / f"{file.parent.name}{file.name}")
    return aerial


def by_prefix(folder):
    return {(image.removeprefix("images/").rstrip("0123456789.png"), split) for image, split in splits(folder).items()}


@pytest.mark.parametrize(
    ("prefixes", "sites"),
    [
        (("bonn-", "Graz_a_", "lyon-2-"), ("bonn", "graz", "lyon")),
        (("DJI_0007_", "DJI_0012_", "DJI_0013_"), ("dji-0007", "dji-0012", "dji-0013")),
    ],
)
def test_flat_aerial_pictures_are_split_by_the_start_of_their_names(folder, prefixes, sites):
    aerial = flat_aerial_set(folder, dict(zip(prefixes, (range(2), range(2, 9), range(9, 12)), strict=True)))
    assert by_prefix(aerial) == set(zip(prefixes, ("test", "train", "validation"), strict=True))
    told = "the start of each file's name: train has {1}; validation has {2}; test has {0}.".format(*sites)
    assert told in build(aerial).summary["notices"][0]


@pytest.mark.parametrize("seeds", [{"DJI_": range(10)}, {f"{seed}f3a-": [seed] for seed in range(10)}])
def test_aerial_names_that_tell_no_sites_are_split_one_by_one_with_a_warning(folder, seeds):
    assert "split one by one" in build(flat_aerial_set(folder, seeds)).summary["notices"][0]


def test_aerial_subfolders_are_the_sites_where_there_are_any(folder):
    aerial = add_detector_set(folder.with_name("aerial"), {"bonn": range(2), "graz": range(2, 9), "lyon": range(9, 12)})
    assert "subfolder: train has graz; validation has lyon; test has bonn." in build(aerial).summary["notices"][0]


def test_the_aerial_stills_are_split_by_city(shared, folder):
    aerial = shutil.copytree(shared / "data" / "drone" / "stills", folder.with_name("aerial"))
    cities = {(image.removeprefix("images/").partition("-")[0], split) for image, split in splits(aerial).items()}
    assert cities == {("madison", "train"), ("minsk", "validation"), ("munich", "test")}
