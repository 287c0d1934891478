import pytest

from carview.dataset.photo_sets import PhotoSet
from carview.errors import InputError
from tests.scenes import add_photos, detectors_for


def photo_set(home, labels=None):
    folder = home / "inputs" / "photos" / "dealer"
    if not folder.exists():
        add_photos(folder, [1])
    if labels:
        (folder / "labels.csv").write_text(labels)
    detectors = detectors_for(home)
    return PhotoSet(detectors.workspace, detectors, "dealer")


def test_a_given_box_is_kept_and_a_missing_one_is_detected(home):
    dealer = photo_set(home, "image,angle,x1,y1,x2,y2\n1-0.png,360,40,10,150,120\n1-50.png,-310,,,,\n")
    assert dealer.finish().table().select("angle", "x1", "y1").rows() == [(0, 40, 10), (50, 38, 16)]
    # Once for each photo, since one with a given box may still show people.
    assert dealer.detectors.calls.count("vehicle") == 2


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("1-5.png,50", "line 3: there is no photo 1-5.png. Correct or remove the row. Did you mean 1-50.png?"),
        ("../../../carview.toml,50", "line 3: there is no photo"),
        ("1-50.png,left", "line 3: angle 'left' is not a number"),
        ("1-50.png,50\n1-50.png,60", "line 4: 1-50.png has another label on line 3"),
        ("1-50.png,50,0.1,0.1,0.9,0.9", "line 3: the box is empty"),
        ("1-50.png,50,400,300,900,700", "line 3: the box lies outside 1-50.png"),
    ],
)
def test_a_faulty_row_leaves_out_its_photo_alone(home, rows, problem):
    dealer = photo_set(home, f"image,angle,x1,y1,x2,y2\n1-0.png,0\n{rows}\n")
    assert dealer.finish().table()["image"].to_list() == ["1-0.png"]
    (error,) = dealer.errors()
    assert error.startswith(f"photos/dealer/labels.csv, {problem}")


def test_a_broken_photo_leaves_out_itself_alone(home):
    photo_set(home)
    (home / "inputs" / "photos" / "dealer" / "1-50.png").write_bytes(b"")
    (home / "inputs" / "photos" / "dealer" / "1-90.png").unlink()
    (home / "inputs" / "photos" / "dealer" / "1-90.png").symlink_to(home / "gone.png")
    dealer = photo_set(home)
    assert dealer.finish().summary["pictures"] == 2
    unreadable, undecodable = dealer.errors()
    assert unreadable.startswith("dealer/1-90.png: cannot be read")
    assert undecodable.startswith("photos/dealer/1-50.png: this is not a photo")


def test_a_changed_label_repeats_no_detection_and_a_failure_keeps_the_last_good_version(home):
    photo_set(home).finish()
    relabelled = photo_set(home, "image,angle\n1-50.png,55\n")
    good = relabelled.finish()
    assert relabelled.detectors.calls == []
    broken = photo_set(home, "photo,degrees\n")
    with pytest.raises(InputError, match="no line holds the headers"):
        broken.finish()
    assert broken.last_good().fingerprint == good.fingerprint
