import av
import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from carview.errors import InputError
from carview.media.video import index_frames, read_frames
from tests.scenes import draw_car, write_video


def index(path):
    with path.open("rb") as file:
        return index_frames(file, path.name)


def pictures_at(path, frames):
    timestamps = index(path)["timestamp"].gather(frames)
    with path.open("rb") as file:
        return [picture for _, picture in read_frames(file, path.name, timestamps)]


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def test_times_follow_a_variable_frame_rate(tmp_path):
    video = write_video(tmp_path / "a.mp4", [draw_car(0)] * 4, times=[0, 0.1, 0.7, 0.9])
    assert index(video)["time"].to_list() == pytest.approx([0, 0.1, 0.7, 0.9])


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".mts"])
def test_a_frame_is_found_again_exactly(tmp_path, suffix):
    video = write_video(tmp_path / f"a{suffix}", [draw_car(9 * frame) for frame in range(40)])
    with av.open(str(video)) as container:
        every = [Image.fromarray(frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    assert index(video)["time"].to_list() == pytest.approx([frame / 10 for frame in range(40)])
    assert pictures_at(video, [1, 7, 22, 39]) == [every[frame] for frame in (1, 7, 22, 39)]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_rotation_and_mirror_tags_are_applied(tmp_path, rotation, mirror):
    stored = draw_car(50)
    video = write_video(tmp_path / "a.mp4", [stored], prepare=lambda s: s.set_display_rotation(rotation, hflip=mirror))
    shown = stored.rotate(rotation, expand=True)
    assert difference(pictures_at(video, [0])[0], ImageOps.mirror(shown) if mirror else shown) < 4


def test_a_blurred_frame_is_less_sharp(tmp_path):
    sharp = draw_car(0)
    sharpness = index(write_video(tmp_path / "a.mp4", [sharp, sharp.filter(ImageFilter.BoxBlur(2))]))["sharpness"]
    assert sharpness[0] > 3 * sharpness[1]


@pytest.mark.parametrize("kept", [0, 0.3, 0.8])
@pytest.mark.parametrize(("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_cut_file_does_not_pass_for_a_short_video(tmp_path, name, options, kept):
    video = write_video(tmp_path / name, [draw_car(frame, frame) for frame in range(50)], options=options)
    video.write_bytes(video.read_bytes()[: int(video.stat().st_size * kept)])
    with pytest.raises(InputError, match=f"{name}: the video is truncated or damaged .* Copy it again"):
        index(video)


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.mp4", [draw_car(0)])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError):
        index(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("name", "frames", "size"), [("sample_edit_list.mp4", 77, (1080, 1920)), ("iphone_rotated.mov", 66, (320, 568))]
)
def test_phone_videos_read_upright_and_count_what_decodes(shared, name, frames, size):
    video = shared / "data" / "formats" / name
    assert index(video).height == frames
    assert pictures_at(video, [frames - 1])[0].size == size
