import copy
import json
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import pcproc
import reference as ref

FORMATS = ["ply", "pcd", "las", "laz", "npy", "bin", "xyz", "csv"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "pcproc", *map(str, arguments)], check=True, capture_output=True
    ).stdout


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    command("demo", folder)
    command("transform", folder / "room.ply", "--translate", "612345,5432109,231", "-o", folder / "map.laz")
    return folder


@pytest.mark.parametrize("source", ["airplane.pcd", "street.bin", "map.laz"])
@pytest.mark.parametrize("extension", FORMATS)
def test_a_pickled_sample_has_the_bytes_of_the_command(scenes, tmp_path, source, extension):
    ours, theirs = tmp_path / f"ours.{extension}", tmp_path / f"theirs.{extension}"
    cloud = pickle.loads(pickle.dumps(pcproc.read(scenes / source)))
    pcproc.write(ours, cloud[pcproc.fps(cloud.xyz, 100)])
    command("sample", scenes / source, "-n", 100, "-o", theirs)
    assert ours.read_bytes() == theirs.read_bytes()


def test_mixed_types_comments_and_a_grid_survive(tmp_path):
    ply = (
        "ply\nformat ascii 1.0\ncomment kept\nelement vertex 2\nproperty uchar a\nproperty short X\nproperty float Y\n"
    )
    (tmp_path / "in.ply").write_text(ply + "property double Z\nend_header\n1 2 3.5 4.25\n5 -6 nan 8\n")
    pcd = "FIELDS x y z h\nSIZE 4 4 4 2\nTYPE F F F U\nCOUNT 1 1 1 2\nWIDTH 1\nHEIGHT 2\nVIEWPOINT 1 2 3 1 0 0 0\n"
    (tmp_path / "in.pcd").write_text("VERSION 0.7\n" + pcd + "POINTS 2\nDATA ascii\n1 2 3 4 5\n6 7 8 9 10\n")
    for extension in "ply", "pcd":
        ours, theirs = tmp_path / f"ours.{extension}", tmp_path / f"theirs.{extension}"
        pcproc.write(ours, pcproc.read(tmp_path / f"in.{extension}"), encoding="ascii")
        command("convert", tmp_path / f"in.{extension}", "--encoding", "ascii", "-o", theirs)
        assert ours.read_text() == theirs.read_text()
    cloud = pcproc.read(tmp_path / "in.ply")
    cloud.xyz += 0.5
    pcproc.write(tmp_path / "moved.ply", cloud)
    assert_array_equal(pcproc.read(tmp_path / "moved.ply").xyz, [[2.5, 4, 4.75], [-5.5, np.nan, 8.5]])


def test_fields_are_read_changed_and_written(tmp_path):
    points = ref.cloud(5)
    cloud = pcproc.Cloud(torch.from_numpy(points), ring=np.arange(5, dtype=">u2"), mask=points[:, 0] > 0)
    cloud["label"], cloud["descriptor"] = 7, np.ones((5, 4), np.float16)
    cloud["Ring"][0] = 9
    cloud["z"] = 2
    del cloud["mask"]
    pcproc.write(tmp_path / "cloud.pcd", cloud)
    back = pcproc.read(tmp_path / "cloud.pcd")
    assert (len(back), back.fields) == (5, ["x", "y", "z", "ring", "label", "descriptor"])
    assert (back["ring"].dtype, back["ring"].tolist()) == (np.uint16, [9, 1, 2, 3, 4])
    assert (back["label"].tolist(), back["descriptor"].shape) == ([7] * 5, (5, 4))
    assert_array_equal(back.xyz, np.column_stack([points[:, :2], [2] * 5]))
    assert "label" in back and "mask" not in back
    assert (points[:, 2] != 2).all()


def test_a_coordinate_that_needs_float64_gets_it(tmp_path):
    cloud, east = pcproc.Cloud(ref.cloud(3)), 612345 + np.array([0.001, 0.002, 0.003])
    cloud["y"], cloud["z"] = np.arange(3), 0.1
    assert cloud.xyz.dtype == np.float32
    cloud["x"] = east
    pcproc.write(tmp_path / "map.ply", cloud)
    assert_array_equal(pcproc.read(tmp_path / "map.ply").xyz[:, :2], np.column_stack([east, range(3)]))


def test_a_copy_has_its_own_fields():
    cloud = pcproc.Cloud(ref.cloud(3), label=1)
    other = copy.copy(cloud)
    other["ring"] = 2
    del other["label"]
    assert (cloud.fields[3:], other.fields[3:]) == (["label"], ["ring"])


def test_selecting_rows():
    cloud = pcproc.Cloud(ref.cloud(5), row=np.arange(5))
    keys = [
        [4, 0, 4],
        torch.tensor([1, -1]),
        cloud["row"] > 2,
        slice(None, None, -2),
        [],
        pcproc.fps(cloud.xyz, 9) * 0 - 1,
    ]
    for key, rows in zip(keys, [[4, 0, 4], [1], [3, 4], [4, 2, 0], [], []]):
        assert cloud[key]["row"].tolist() == rows
        assert_array_equal(cloud[key].xyz, cloud.xyz[rows])
    assert len(cloud[pcproc.fps(cloud.xyz, 9)]) == 5


@pytest.mark.parametrize(
    ("act", "error", "message"),
    [
        (lambda cloud: cloud[[5]], IndexError, "index 5 is outside the cloud's 5 points"),
        (lambda cloud: cloud[[-2]], IndexError, "index -2"),
        (lambda cloud: cloud[[True]], IndexError, "mask has 1 entries"),
        (lambda cloud: cloud[0], TypeError, "one dimension"),
        (lambda cloud: cloud["red"], KeyError, "no field 'red', only x, y, z"),
        (lambda cloud: cloud.__setitem__("a", [1, 2]), ValueError, "a must have a value or a row for each of 5"),
        (lambda cloud: cloud.__setitem__("a", list("abcde")), TypeError, "a must hold integers or floats"),
        (lambda cloud: cloud.__delitem__("x"), ValueError, "x is a coordinate"),
        (lambda cloud: pcproc.Cloud(np.ones((5, 4))), ValueError, r"xyz must have the shape \(N, 3\)"),
        (lambda cloud: pcproc.Cloud(np.ma.masked_less(cloud.xyz, 0)), TypeError, "xyz is a masked array"),
        (lambda cloud: pcproc.render(cloud.xyz[None]), ValueError, "cloud_or_points must have the shape"),
        (lambda cloud: pcproc.render(cloud[[]]), ValueError, "the cloud has no points"),
        (lambda cloud: pcproc.render(cloud, size=300), TypeError, "size must be a list"),
        (lambda cloud: pcproc.render(cloud, size=(-1, 3)), ValueError, "size must be from 1"),
        (lambda cloud: pcproc.render(cloud, zoom="2"), TypeError, "zoom must be a number"),
        (lambda cloud: pcproc.render(cloud, center=(0, 0)), ValueError, "center must be three numbers"),
        (lambda cloud: pcproc.render(cloud, view=(1, 2, 3)), ValueError, r"view must be a name or \(azimuth"),
        (lambda cloud: pcproc.render(cloud, view="left"), ValueError, 'view is "left"; choose from iso'),
        (lambda cloud: pcproc.render(cloud, color="hue"), ValueError, 'the cloud has no field "hue"'),
        (lambda cloud: pcproc.render(cloud, color="#47a"), ValueError, "give a color as #RRGGBB"),
        (lambda cloud: pcproc.render(cloud, background=(0, 0, 256)), ValueError, "from 0 to 255"),
        (lambda cloud: pcproc.render(cloud, iou={"Car": 70}), ValueError, "the IoU is 70"),
        (lambda cloud: pcproc.render(cloud, class_names="names.txt"), TypeError, "a list or a dict"),
        (lambda cloud: pcproc.render({}), ValueError, "no cloud to draw"),
        (lambda cloud: pcproc.render(cloud, boxes=np.ones((2, 6))), ValueError, "boxes must have the shape"),
    ],
)
def test_misuse_of_a_cloud(act, error, message):
    with pytest.raises(error, match=message):
        act(pcproc.Cloud(ref.cloud(5)))


def test_faults_of_files(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.ply: cannot be read"):
        pcproc.read(tmp_path / "absent.ply")
    (tmp_path / "cut.ply").write_text("ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\n")
    with pytest.raises(pcproc.Error, match=r"cut\.ply: "):
        pcproc.read(tmp_path / "cut.ply")
    with pytest.raises(OSError, match="cannot be written"):
        pcproc.write(tmp_path / "cut.ply" / "below.ply", ref.cloud(3))
    with pytest.raises(ValueError, match=r"\.ply"):
        pcproc.write(tmp_path / "cloud.doc", ref.cloud(3))


def test_warnings_name_the_file_and_the_caller(tmp_path):
    with pytest.warns(UserWarning, match=r"cloud\.bin: .*label") as caught:
        pcproc.write(
            tmp_path / "cloud.bin", pcproc.Cloud(ref.cloud(3), intensity=1.0, label=2), columns="x,y,z,intensity"
        )
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert pcproc.read(tmp_path / "cloud.bin", columns=["x", "y", "z", "range"]).fields[3] == "range"


def test_boxes_are_read_and_filtered_as_the_command_does(scenes, tmp_path):
    proposals = pcproc.read_boxes(scenes / "street.proposals.csv")
    command("nms", scenes / "street.proposals.csv", "--per-label", "-o", tmp_path / "kept.csv")
    kept = pcproc.nms(proposals.boxes, proposals.scores, 0.5, labels=proposals.labels)
    assert 0 < len(kept) < len(proposals.boxes)
    for ours, theirs in zip(proposals, pcproc.read_boxes(tmp_path / "kept.csv")):
        assert_array_equal(ours[kept], theirs)


def test_kitti_boxes_ask_for_their_calibration(scenes, tmp_path):
    (tmp_path / "label.txt").write_text("Car 0 0 0 1 2 3 4 1.5 1.6 3.9 1 1.7 20 0.1\n")
    with pytest.raises(ValueError, match="`calib`"):
        pcproc.read_boxes(tmp_path / "label.txt")
    boxes, scores, labels = pcproc.read_boxes(tmp_path / "label.txt", calib=scenes / "street.calib.txt")
    assert (boxes[0, 3:6].tolist(), scores, labels.tolist()) == ([3.9, 1.6, 1.5], None, ["Car"])


def test_a_picture_is_that_of_the_command(scenes, tmp_path):
    cloud, boxes = scenes / "street.bin", scenes / "street.boxes.csv"
    picture = pcproc.render(pcproc.read(cloud), boxes=pcproc.read_boxes(boxes), size=(400, 300), title=cloud.name)
    command("render", cloud, "--boxes", boxes, "--size", "400x300", "-o", tmp_path / "theirs.png")
    picture.save(tmp_path / "ours.png")
    assert picture._repr_png_() == (tmp_path / "ours.png").read_bytes() == (tmp_path / "theirs.png").read_bytes()
    with pytest.raises(ValueError, match=r"path must end in \.png"):
        picture.save(tmp_path / "ours.jpg")
    assert (np.asarray(picture).shape, np.asarray(picture).dtype) == ((300, 400, 3), np.uint8)


def test_boxes_against_the_truth_are_those_of_the_command(scenes, tmp_path):
    cloud, boxes, truth = (scenes / f"street.{name}" for name in ("bin", "proposals.csv", "boxes.csv"))
    picture = pcproc.render(
        pcproc.read(cloud),
        boxes=pcproc.read_boxes(boxes),
        truth=pcproc.read_boxes(truth),
        iou={"Car": 0.8},
        bev=True,
        min_score=0.8,
        tags=False,
        center=(5, 1, 0),
        color_range=(-2, 1),
        size=(400, 300),
        title=cloud.name,
    )
    flags = ["--iou=Car=0.8", "--bev", "--min-score=0.8", "--no-tags", "--center=5,1,0", "--color-range=-2,1"]
    command("render", cloud, "--boxes", boxes, "--truth", truth, *flags, "--size=400x300", "-o", tmp_path / "a.png")
    assert picture._repr_png_() == (tmp_path / "a.png").read_bytes()


def test_panels_are_those_of_the_command(scenes, tmp_path):
    paths = [scenes / "room.ply", scenes / "airplane.pcd"]
    clouds = {path.name: pcproc.read(path) for path in paths}
    picture = pcproc.render(clouds, color="label", class_names=["floor", "wall"], background="transparent")
    (tmp_path / "names.txt").write_text("floor\nwall\n")
    flags = ["--panels", "--color=label", "--class-names", tmp_path / "names.txt", "--background=transparent"]
    command("render", *paths, *flags, "-o", tmp_path / "a.png")
    assert picture._repr_png_() == (tmp_path / "a.png").read_bytes()
    alpha = np.asarray(picture)[..., 3]
    assert (alpha.shape, alpha.min(), alpha.max()) == ((640, 1442), 0, 255)


@pytest.mark.parametrize("green", [[0, 255, 0], [0.0, 1.0, 0.0]])
def test_colors_of_the_caller(green):
    picture = pcproc.render(torch.rand(500, 3), color=np.tile(green, (500, 1)), size=(64, 64), background=(0, 0, 0))
    red, green, blue = np.asarray(picture).reshape(-1, 3).T
    assert ((green > 100) & (red < 30) & (blue < 30)).sum() > 50


def test_doctor_is_that_of_the_command():
    report = pcproc.doctor()
    assert report == json.loads(command("doctor", "--json"))
    assert report["version"] == pcproc.__version__
