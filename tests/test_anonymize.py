"""`carview anonymize`."""

import json
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

from carview.anonymize.files import Anonymizer
from carview.errors import CarviewError, InputError
from carview.media.video import every_frame, index_frames
from tests.pipelines.commands import carview
from tests.scenes import ColourNetwork, body_pixels, detectors_for, draw_car, plate_pixels, write_video


@pytest.fixture
def anonymize(tmp_path):
    def run(*paths, out="out", **options):
        return list(Anonymizer(detectors_for(tmp_path / "home"), tmp_path / out, **options).anonymize(paths))

    return run


def pictures_of(video):
    with Path(video).open("rb") as stream:
        return [frame.picture for frame in every_frame(stream, "video", "")]


def times_of(video):
    with Path(video).open("rb") as stream:
        return index_frames(stream, "video")["time"].to_list()


def at_its_size(monkeypatch):
    """The colour detectors see no more than a network does: a picture scaled to the side that they are given."""
    detect = ColourNetwork.detect

    def scaled(network, picture, side, confidence):
        scale = side / max(picture.size)
        small = picture.resize([round(length * scale) for length in picture.size], Image.Resampling.BOX)
        return [each._replace(box=each.box.scaled(1 / scale)) for each in detect(network, small, side, confidence)]

    monkeypatch.setattr(ColourNetwork, "detect", scaled)


def test_photos_keep_their_stems_and_folders_and_doubtful_ones_are_set_apart(anonymize, tmp_path):
    (folder := tmp_path / "in" / "may").mkdir(parents=True)
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "secret"
    draw_car(0).save(folder / "a.jpg", exif=exif, comment="secret", quality=95)
    draw_car(20).save(folder / "a.png")
    draw_car(0, plate=False).save(folder / "b.png")
    draw_car(0, car=False).save(folder / "c.png")
    (folder / "d.jpg").write_text("no photo")
    *results, error = anonymize(tmp_path / "in")
    names = ["out/may/a.jpg", "out/may/a-2.jpg", "out-held/may/b.jpg", "out/may/c.jpg"]
    assert [each.output for each in results] == [str(tmp_path / name) for name in names]
    assert [(each.plates, each.flag) for each in results] == [(1, None), (1, None), (0, "no_plate"), (0, None)]
    assert isinstance(error, InputError)
    copy = Image.open(tmp_path / names[0])
    assert body_pixels(copy).any()
    assert not plate_pixels(copy).any()
    assert b"secret" in (folder / "a.jpg").read_bytes()
    assert b"secret" not in (tmp_path / names[0]).read_bytes()
    assert anonymize(folder / "b.png", allow_missing_plate=True)[0].flag is None


def test_what_the_check_still_finds_is_masked_and_holds_the_photo(anonymize, tmp_path, monkeypatch):
    detect = ColourNetwork.detect

    def left_half_first(network, picture, side, confidence):
        left = detect(network, picture.crop((0, 0, 60, 128)), side, confidence) if network.label == "plate" else []
        return left or detect(network, picture, side, confidence)

    monkeypatch.setattr(ColourNetwork, "detect", left_half_first)
    ImageDraw.Draw(picture := draw_car(0)).rectangle((2, 50, 30, 60), (255, 0, 255))
    picture.save(tmp_path / "two.png")
    (result,) = anonymize(tmp_path / "two.png")
    assert result.flag == "still_found"
    assert not plate_pixels(Image.open(tmp_path / "out-held" / "two.jpg")).any()


def test_a_small_plate_in_a_4k_photo_is_found_in_its_vehicles_crop(anonymize, tmp_path, monkeypatch):
    at_its_size(monkeypatch)
    picture = Image.new("RGB", (3840, 2160), "grey")
    ImageDraw.Draw(picture).rectangle((3000, 900, 3150, 1000), (0, 0, 230))
    ImageDraw.Draw(picture).rectangle((3060, 980, 3077, 985), (255, 0, 255))
    picture.save(tmp_path / "street.bmp")
    assert detectors_for(tmp_path).plate.look(picture, 1280) == []
    (result,) = anonymize(tmp_path / "street.bmp")
    assert (result.plates, result.flag) == (1, None)
    assert not plate_pixels(Image.open(result.output)).any()


def test_originals_are_never_replaced_or_mixed_with_copies(anonymize, tmp_path):
    (tmp_path / "in").mkdir()
    draw_car(0).save(tmp_path / "in" / "a.jpg")
    for given in ("in", "in/a.jpg"):
        with pytest.raises(CarviewError, match="both originals and copies"):
            anonymize(tmp_path / given, out="in")
    assert anonymize(tmp_path / "in", out="in/safe")[0].output == str(tmp_path / "in/safe/a.jpg")
    with pytest.raises(CarviewError, match="both originals and copies"):
        anonymize(tmp_path / "in", out="in/safe")


def test_a_copy_that_cannot_be_written_stops_only_itself(anonymize, tmp_path):
    Image.new("RGB", (70_000, 40)).save(tmp_path / "wide.png")
    draw_car(0).save(tmp_path / "car.png")
    error, result = anonymize(tmp_path / "wide.png", tmp_path / "car.png")
    assert ("wide.png: its copy cannot be written" in str(error), result.plates) == (True, 1)


def test_a_video_is_masked_upright_on_its_own_clock_without_sound_or_tags(anonymize, tmp_path):
    times = [frame / 10 + (frame > 5) for frame in range(12)]

    def tag(stream):
        stream.set_display_rotation(90)
        stream.container.metadata["location"] = "+48.8577+002.2950/"
        sound = stream.container.add_stream("aac", 8000, layout="mono")
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        samples.sample_rate = 8000
        stream.container.mux(sound.encode(samples))

    lying = [draw_car(frame).transpose(Image.Transpose.ROTATE_270) for frame in range(12)]
    source = write_video(tmp_path / "golf.mov", lying, times=times, prepare=tag)
    (result,) = anonymize(source)
    assert (result.output, result.frames, result.plates, result.blanked) == (str(tmp_path / "out/golf.mp4"), 12, 1, [])
    assert times_of(result.output) == pytest.approx(times)
    for before, after in zip(pictures_of(source), pictures_of(result.output), strict=True):
        assert after.size == (192, 128)
        assert plate_pixels(before).any()
        assert not plate_pixels(after).any()
        assert np.abs(np.asarray(before, int) - after)[:85].mean() < 3
    with av.open(source) as original, av.open(result.output) as copy:
        assert [len(each.streams) for each in (original, copy)] == [2, 1]
        assert ["location" in each.metadata for each in (original, copy)] == [True, False]


@pytest.mark.parametrize("frames", [{7}, {11, 12}, {0}, {19}])
def test_a_plate_that_shows_for_a_moment_between_looks_is_masked(anonymize, tmp_path, frames):
    street = draw_car(0, car=False).resize((640, 428))
    flash = street.copy()
    ImageDraw.Draw(flash).rectangle((500, 380, 550, 394), (255, 0, 255))
    ImageDraw.Draw(flash).rectangle((500, 376, 550, 379), "white")
    source = write_video(tmp_path / "flash.mp4", [flash if n in frames else street for n in range(20)], rate=60)
    (result,) = anonymize(source)
    assert result.blanked == []
    assert not any(plate_pixels(picture).any() for picture in pictures_of(result.output))


@pytest.mark.parametrize("top", [0, 18])
def test_frames_in_which_a_car_shows_its_end_and_no_plate_are_blanked_and_listed(anonymize, tmp_path, top):
    pictures = [draw_car(0, car=frame < 10, plate=False).crop((0, top, 192, 128)) for frame in range(30)]
    (result,) = anonymize(source := write_video(tmp_path / "bare.mp4", pictures))
    assert [(each.first_frame, each.last_frame, each.end, each.flag) for each in result.blanked] == [
        (0, 9, 0.9, "no_plate")
    ]
    assert [np.ptp(picture) < 3 for picture in pictures_of(result.output)] == [True] * 10 + [False] * 20
    assert anonymize(source, allow_missing_plate=True)[0].blanked == []


def test_a_cut_video_leaves_no_copy(anonymize, tmp_path):
    source = write_video(
        tmp_path / "cut.mp4", [draw_car(9 * n, n) for n in range(40)], options={"movflags": "faststart"}
    )
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    (error,) = anonymize(source)
    assert "truncated or damaged" in str(error)
    assert not list(tmp_path.glob("out*/*"))


def test_a_detector_that_fails_leaves_no_copy(anonymize, tmp_path, monkeypatch):
    def failing(network, picture, side, confidence):
        if (np.asarray(picture) == 114).all(2).sum() > 400:
            raise RuntimeError("the check broke")
        return detect(network, picture, side, confidence)

    detect = ColourNetwork.detect
    monkeypatch.setattr(ColourNetwork, "detect", failing)
    with pytest.raises(RuntimeError, match="the check broke"):
        anonymize(write_video(tmp_path / "golf.mp4", [draw_car(0)] * 3))
    assert not list(tmp_path.glob("out*/*"))


@pytest.mark.parametrize("classes", [("plate", "face"), ("plate",), ("sign",)])
def test_the_command_reports_in_json_or_stops_on_a_detector_without_plates(tmp_path, untrained_yolo, classes):
    draw_car(0).save(tmp_path / "car.png")
    roles = {"CARVIEW_DETECTORS__PLATE": untrained_yolo(*classes), "CARVIEW_DETECTORS__VEHICLE": untrained_yolo("car")}
    result = carview(tmp_path / "home", "anonymize", tmp_path / "car.png", "--out", tmp_path / "out", "--json", **roles)
    if "plate" in classes:
        assert json.loads(result.stdout)["output"] == str(tmp_path / "out" / "car.jpg")
        assert ("Faces are not masked" in result.stderr) == ("face" not in classes)
    else:
        assert (result.returncode, "no plate class" in result.stderr) == (1, True)
        assert not (tmp_path / "out").exists()
