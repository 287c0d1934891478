import hashlib
from dataclasses import replace

import pytest
from upath import UPath

from carview.errors import CarviewError, InputError
from carview.storage.inputs import NameIndex, hash_files, list_files


def test_listing_follows_linked_folders_and_skips_hidden_files(tmp_path):
    for name in ("in/a [1].mp4", "in/._a [1].mp4", "in/.trash/b.mp4", "elsewhere/c.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "in" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in" / "loop").symlink_to(tmp_path / "in")
    assert list(list_files(UPath(tmp_path / "in"))) == ["a [1].mp4", "linked/c.mp4"]


def test_a_file_is_hashed_again_only_when_it_changes(tmp_path, store):
    (tmp_path / "a").write_bytes(b"one")
    file = list_files(UPath(tmp_path))["a"]
    hash_files(store, "owner", [file])
    unreadable = replace(file, path=UPath(tmp_path / "gone"))
    assert hash_files(store, "owner", [unreadable]) == {"a": hashlib.sha256(b"one").hexdigest()}
    (tmp_path / "a").write_bytes(b"other")
    assert hash_files(store, "owner", [list_files(UPath(tmp_path))["a"]]) == {"a": hashlib.sha256(b"other").hexdigest()}


def test_a_file_that_is_still_being_copied_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(b"half")
    file = list_files(UPath(tmp_path))["a"]
    (tmp_path / "a").write_bytes(b"half and the rest")
    with pytest.raises(InputError, match="changed while it was being read"):
        file.read()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("GOLF.MP4", ["golf.mp4"]),
        ("golf", ["golf.mp4"]),
        ("./golf.mp4", ["golf.mp4"]),
        ("may\\IMG_1.MOV", ["may/IMG_1.MOV"]),
        ("citroe\u0308n", ["citroën.mp4"]),
        ("IMG_1.MOV", ["june/IMG_1.MOV", "may/IMG_1.MOV"]),
        ("../golf.mp4", []),
    ],
)
def test_a_name_is_found_as_people_type_it(typed, expected):
    assert NameIndex(["golf.mp4", "citroën.mp4", "may/IMG_1.MOV", "june/IMG_1.MOV"]).matches(typed) == expected


def test_a_link_to_an_unmounted_folder_is_not_taken_for_a_deletion(tmp_path):
    (tmp_path / "may").symlink_to(tmp_path / "unmounted")
    with pytest.raises(CarviewError, match="this link leads nowhere"):
        list_files(UPath(tmp_path))
