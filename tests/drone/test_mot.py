import pytest

from carview.drone.mot import fitted_to_video, read_mot
from carview.errors import InputError

CLEAN = "1,-1,10.5,20,30,40,0.75,-1,-1,-1\n2,-1,12,20,30,40,0.5,-1,-1,-1\n"
ROWS = [(0, None, 0.75, 10.5, 20, 40.5, 60), (1, None, 0.5, 12, 20, 42, 60)]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "  ").encode(),
        CLEAN.replace(",", ", ").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        f"# boxes\nframe,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n{CLEAN}\n,,,\n".encode(),
        "".join(reversed((CLEAN * 2).splitlines(keepends=True))).encode(),
        b"1.000e+00,7,10.5,20,30,40,75\n2.0,8,12,20,30,40,50",
    ],
)
def test_a_file_as_tools_save_it_reads_as_a_clean_one(data):
    assert read_mot(data, "det.txt").rows() == ROWS


@pytest.mark.parametrize("ending", ["", ",-1", ",0", ",1"])
def test_a_file_without_real_scores_is_trusted(ending):
    assert read_mot(f"1,1,5,5,9,9{ending}\n2,1,5,5,9,9{ending}".encode(), "det.txt")["score"].to_list() == [1, 1]


@pytest.mark.parametrize(("numbers", "classes"), [((1, 3, 2), ["car", "bus", "truck"]), ((1, 4, 2), [None] * 3)])
def test_classes_are_read_only_where_they_are_numbered_as_ours(numbers, classes):
    text = "".join(f"{frame},1,5,5,9,9,1,{number},-1\n" for frame, number in enumerate(numbers, 1))
    assert read_mot(text.encode(), "det.txt")["class"].to_list() == classes


def test_people_doubled_boxes_and_placeholders_are_left_out():
    more = "1,2,300,9,3,5,0.9,1\n1,3,11,20,30,40,0.4,5\n2,4,0,0,0,0,0.1,4\n"
    assert read_mot((CLEAN.replace(",-1,-1,-1", ",4") + more).encode(), "det.txt").rows() == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "3,-1,12,20", "line 3: it is not of the form"),
        (CLEAN + "3,-1,nan,20,5,5,1", "line 3: it is not of the form"),
        (CLEAN + "3,-1,12,20,5,5,high", "line 3: it is not of the form"),
        ("0,-1,12,20,5,5,1\n" + CLEAN, "line 1: its frame is not a whole number from 1"),
        (CLEAN + "3,-1,12,20,-5,5,1", "line 3: its width or height is negative"),
        (CLEAN + '"1,203",-1,12,20,5,5,1', "line 3: a number in quotes holds a comma"),
        ("1,-1,0.1,0.2,0.05,0.05,1", "no box is over a pixel wide"),
        ("frame,id,x1,y1,x2,y2\n" + CLEAN, "is not of the MOT format"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=rf"det\.txt.*{message}"):
        read_mot(text.encode(), "det.txt")


@pytest.mark.parametrize(
    ("frames", "size", "message"), [(1, (99, 99), "frame 2 is past the end"), (2, (8, 8), "lie outside the picture")]
)
def test_the_boxes_of_another_video_are_refused(frames, size, message):
    with pytest.raises(InputError, match=message):
        fitted_to_video(read_mot(CLEAN.encode(), "det.txt"), "det.txt", frames, size)
