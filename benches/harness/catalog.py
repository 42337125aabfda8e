"""The named workloads, each with its peers and its target on either device."""

from dataclasses import dataclass, replace
from functools import partial

from .inputs import Input, Workload
from .peers import Peer, Script, baselines, cpu, features, gpu, surfaces


@dataclass(frozen=True)
class Goal:
    """On the CPU the target is how many times faster than the fastest peer; on an H100 it is milliseconds."""

    target: float | None
    peers: tuple[Peer | Script, ...]


@dataclass(frozen=True)
class Contest:
    workload: Workload
    goals: dict[str, Goal]


def _cpu(times_faster: float | None, *peers: Peer | Script) -> dict[str, Goal]:
    return {"cpu": Goal(times_faster, peers)}


def _cuda(milliseconds: float | None, *peers: Peer) -> dict[str, Goal]:
    return {"cuda": Goal(milliseconds, peers)}


def _fpsample(*heights: int, share: float = 1) -> list[Peer]:
    return [Peer(f"fpsample, h={h}", "fpsample", partial(cpu.fps_buckets, height=h), share) for h in heights]


def _quickfps(height: int) -> Peer:
    return Peer(f"torch-quickfps, h={height}", "torch_quickfps", partial(gpu.fps_quick, height=height))


def _sample_script(samples: int, height: int) -> Script:
    return Script("fpsample, plyfile", "fpsample", f"sample_script.py {{cloud}} {{output}} {samples} {height}")


_baseline = partial(Peer, "baseline", "cupy", compiles=True)
_cupy = partial(Peer, "CuPy KDTree", "cupy", compiles=True)
_pykdtree = partial(Peer, "pykdtree", "pykdtree")
_shapely = partial(Peer, "shapely", "shapely")
_numpy = partial(Peer, "NumPy", "numpy")
TORCH_FPS = Peer("torch-fps", "torch_fps", gpu.fps_triton, compiles=True)

OBJECTS = Input("shape", 2048, clouds=32)
OBJECT_CENTERS = replace(OBJECTS, change="first", by=512)
SWEEP = Input("lidar", 120_000)
ROOM = Input("room", 1_000_000)
HALL = Input("room", 10_000_000)
PROPOSALS = Input("boxes", 9000)
# At (1, 6, 1.5), looking along +x.
CAMERA = {
    "size": [1280, 384],
    "intrinsics": [720, 720, 640, 192],
    "pose": [[0, -1, 0, 6], [0, 0, -1, 1.5], [1, 0, 0, -1], [0, 0, 0, 1]],
}


def _fps(name: str, points: Input, samples: int) -> Workload:
    return Workload(name, "fps", {"points": points}, {"samples": samples})


def _balls(name: str, points: Input, centers: Input, radius: float, **goals: dict[str, Goal]) -> list[Contest]:
    """The same query in both orders: the nearest members of each ball, and its lowest rows."""
    inputs = {"points": points, "centers": centers}
    return [
        Contest(Workload(name + suffix, "neighbors", inputs, {"k": 32, "radius": radius, "order": order}), goals[order])
        for order, suffix in (("nearest", ""), ("row", "-row"))
    ]


def _job(name: str, cloud: Input, command: str) -> Workload:
    return Workload(name, command.split()[0], {"cloud": cloud}, command=command)


def _read(name: str, file: Input) -> Workload:
    return Workload(name, "read", {"file": file})


_CPU_TREE, _GPU_TREE = _pykdtree(cpu.neighbors_kdtree), _cupy(gpu.neighbors_kdtree)
_KNN_TREES = _CPU_TREE, Peer("pynanoflann", "pynanoflann", cpu.knn_nanoflann)
_CHAMFER_TREES = _pykdtree(cpu.chamfer_kdtree), Peer("pynanoflann", "pynanoflann", cpu.chamfer_nanoflann)
_CDIST = Peer("PyTorch cdist, topk", "torch", gpu.knn_cdist, compiles=True)
_TILES = _baseline(baselines.chamfer_tiles)
_NORMALS = (
    Peer("Open3D", "open3d", surfaces.normals_open3d),
    Peer("small_gicp", "small_gicp", surfaces.normals_small_gicp),
)
_jztree = partial(Peer, "jztree", "jztree", compiles=True)
_scan = partial(_baseline, baselines.ball, order="row")


def _shapes(clouds: int, size: int) -> Input:
    return Input("shape", size, clouds=clouds)


def _rooms(clouds: int, size: int) -> Input:
    return Input("room", size, clouds=clouds)


def _sweeps(clouds: int, size: int) -> Input:
    return Input("lidar", size, clouds=clouds, shuffled=True)


def _picks(points: Input, count: int) -> Input:
    return replace(points, change="farthest", by=count)


def _name(work: str, points: Input) -> str:
    return f"{work}-{points.clouds}x{points.size}"


def _batch_fps(points: Input, samples: int, milliseconds: float) -> Contest:
    # Buckets of about 128 to 256 points suit fpsample best.
    height = points.size.bit_length() - 8
    goals = _cpu(3, *_fpsample(height, height + 1)) | _cuda(milliseconds, _baseline(baselines.fps), _quickfps(height))
    return Contest(_fps(_name("fps", points), points, samples), goals)


def _batch_ball(points: Input, centers: int, radius: float, k: int, milliseconds: float) -> Contest:
    inputs, options = {"points": points, "centers": _picks(points, centers)}, {"k": k, "radius": radius, "order": "row"}
    goals = _cpu(3, _CPU_TREE) | _cuda(milliseconds, _scan())
    return Contest(Workload(_name("ball", points), "neighbors", inputs, options), goals)


def _knn(name: str, points: Input, centers: Input, k: int) -> Workload:
    return Workload(name, "neighbors", {"points": points, "centers": centers}, {"k": k, "order": "nearest"})


def _batch_3nn(points: Input, centers: int, milliseconds: float) -> Contest:
    workload = _knn(_name("3nn", points), _picks(points, centers), points, 3)
    return Contest(workload, _cpu(3, *_KNN_TREES) | _cuda(milliseconds, _baseline(baselines.knn)))


def _batch_chamfer(points: Input, milliseconds: float) -> Contest:
    workload = Workload(_name("chamfer", points), "chamfer", {"a": points, "b": replace(points, change="noisy")})
    return Contest(workload, _cpu(3, *_CHAMFER_TREES) | _cuda(milliseconds, _TILES))


def _halves(clouds: int, size: int) -> dict[str, Input]:
    """Two samples of each object, as a good completion and its truth are."""
    both = _shapes(clouds, 2 * size)
    return {"a": replace(both, change="guess", by=size), "b": replace(both, change="truth", by=size)}


def _emd(clouds: int, size: int, times_faster: float | None, milliseconds: float | None) -> Contest:
    goals = _cpu(times_faster, Peer("SciPy", "scipy", cpu.emd_scipy)) | _cuda(milliseconds)
    return Contest(Workload(f"emd-{clouds}x{size}", "emd", _halves(clouds, size)), goals)


def _cut_off(clouds: int, size: int, milliseconds: float) -> Contest:
    options = {"epsilon": 0.005, "rounds": 100}
    workload = Workload(f"auction-{clouds}x{size}", "cut-off-auction", _halves(clouds, size), options)
    return Contest(workload, _cpu(None) | _cuda(milliseconds))


def _features(
    work: str, points: Input, centers: Input, options: dict[str, float], forward_ms: float, backward_ms: float
) -> list[Contest]:
    """`points` have the features, and a search around `centers` gives the rows. Named by the features' shape."""
    name = f"{work}-{points.clouds}x{options['channels']}x{points.offsets[1]}"
    peers = _baseline(features.baseline), Peer("PyTorch", "torch", features.pytorch, compiles=True)
    inputs = {"points": points, "centers": centers}
    return [
        Contest(Workload(name + suffix, work + way, inputs, options), _cpu(None) | _cuda(milliseconds, *peers))
        for suffix, way, milliseconds in (("", "", forward_ms), ("-back", "-backward", backward_ms))
    ]


_SHAPES, _SWEEPS, _ROOMS = _shapes(32, 1024), _sweeps(8, 16_384), _rooms(8, 24_000)

# The batches that networks train on.
BATCHES = [
    _batch_fps(_shapes(32, 1024), 512, 0.12),
    _batch_fps(_shapes(48, 8192), 2048, 1.0),
    _batch_fps(_shapes(64, 10_000), 512, 0.45),
    _batch_fps(_shapes(48, 16_384), 2048, 2.0),
    _batch_fps(_sweeps(8, 16_384), 4096, 1.2),
    _batch_fps(_rooms(8, 40_000), 2048, 1.2),
    _batch_fps(_rooms(32, 24_000), 6000, 2.2),
    _batch_fps(_sweeps(4, 180_000), 4096, 1.5),
    _batch_ball(_shapes(512, 512), 128, 0.2, 16, 0.05),
    _batch_ball(_sweeps(8, 16_384), 4096, 0.5, 32, 0.2),
    _batch_ball(_rooms(8, 40_000), 2048, 0.2, 64, 0.3),
    _batch_ball(_rooms(32, 24_000), 6000, 0.2, 32, 0.7),
    _batch_3nn(_shapes(32, 2048), 512, 0.04),
    _batch_3nn(_sweeps(8, 16_384), 4096, 0.22),
    _batch_3nn(_rooms(32, 24_000), 6000, 0.8),
    Contest(
        _knn("knn-64x10000", _shapes(64, 10_000), _picks(_shapes(64, 10_000), 512), 64),
        _cpu(3, *_KNN_TREES) | _cuda(0.7, _CDIST),
    ),
    Contest(
        Workload("knn-8x24000", "knn-all", {"points": _rooms(8, 24_000)}, {"k": 16}),
        _cpu(3, *_KNN_TREES) | _cuda(0.4, _CDIST),
    ),
    _batch_chamfer(_shapes(32, 2048), 0.1),
    _batch_chamfer(_shapes(48, 8192), 0.8),
    _batch_chamfer(_shapes(48, 16_384), 1.5),
    *_features(
        "gather", _picks(_SHAPES, 512), _picks(_SHAPES, 128), {"channels": 128, "k": 64, "radius": 0.4}, 0.08, 0.18
    ),
    *_features(
        "gather", _picks(_SWEEPS, 4096), _picks(_SWEEPS, 1024), {"channels": 96, "k": 32, "radius": 1}, 0.07, 0.19
    ),
    *_features("gather", _ROOMS, _picks(_ROOMS, 6000), {"channels": 64, "k": 32, "radius": 0.2}, 0.3, 0.8),
    *_features("interpolate", _picks(_SWEEPS, 4096), _SWEEPS, {"channels": 256, "k": 3}, 0.15, 0.4),
]

CONTESTS = [
    Contest(
        _fps("fps-objects", OBJECTS, 512),
        _cpu(6, *_fpsample(3, 4, 5)) | _cuda(0.15, _baseline(baselines.fps), TORCH_FPS),
    ),
    Contest(
        _fps("fps-frame", Input("lidar", 16_384), 4096),
        _cpu(2, *_fpsample(5, 6, 7)) | _cuda(1, _baseline(baselines.fps), TORCH_FPS),
    ),
    # On large scans fpsample, on one core, is ahead of every other program for a GPU.
    Contest(
        _fps("fps-sweep", SWEEP, 16_384),
        _cpu(3, *_fpsample(6, 7, 8)) | _cuda(2, _baseline(baselines.fps), *_fpsample(7)),
    ),
    Contest(
        _fps("fps-room", ROOM, 100_000),
        _cpu(5, *_fpsample(8, 9)) | _cuda(4, _quickfps(10), *_fpsample(9)),
    ),
    Contest(
        _fps("fps-hall", HALL, 1_000_000),
        _cpu(10, *_fpsample(10, share=0.1)) | _cuda(40),
    ),
    *_balls(
        "ball-objects",
        OBJECTS,
        OBJECT_CENTERS,
        0.2,
        nearest=_cpu(5, _CPU_TREE) | _cuda(0.15, _scan()),
        row=_cpu(5, _CPU_TREE) | _cuda(0.05, _scan()),
    ),
    *_balls(
        "ball-sweep",
        SWEEP,
        replace(SWEEP, change="farthest", by=16_384),
        0.8,
        nearest=_cpu(3, _CPU_TREE) | _cuda(0.6, _GPU_TREE),
        row=_cpu(3, _CPU_TREE) | _cuda(0.6, _GPU_TREE, _scan()),
    ),
    *_balls(
        "ball-room",
        ROOM,
        replace(ROOM, change="first", by=100_000),
        0.1,
        nearest=_cpu(3, _CPU_TREE) | _cuda(1.5, _GPU_TREE),
        row=_cpu(3, _CPU_TREE) | _cuda(1.5, _GPU_TREE, _scan()),
    ),
    Contest(_knn("knn-objects", OBJECTS, OBJECT_CENTERS, 32), _cpu(3, *_KNN_TREES) | _cuda(0.15, _CDIST)),
    Contest(
        Workload("knn-room", "knn-all", {"points": ROOM}, {"k": 16}),
        _cpu(3, Peer("pykdtree, presorted", "pykdtree", cpu.knn_kdtree_presorted))
        | _cuda(1.5, _jztree(gpu.knn_jztree), _GPU_TREE),
    ),
    Contest(
        _knn("1nn-room", ROOM, replace(ROOM, change="noisy"), 1),
        _cpu(3, *_KNN_TREES) | _cuda(0.7, _jztree(gpu.knn_jztree), _GPU_TREE),
    ),
    Contest(
        Workload("chamfer-object", "chamfer", {"a": Input("shape", 16_384), "b": Input("shape", 16_384, seed=1)}),
        _cpu(3, Peer("Open3D", "open3d", cpu.chamfer_open3d), *_CHAMFER_TREES)
        | _cuda(0.25, _TILES, Peer("PyTorch cdist", "torch", gpu.chamfer_cdist)),
    ),
    Contest(
        Workload("chamfer-room", "chamfer", {"a": ROOM, "b": replace(ROOM, change="noisy")}),
        _cpu(4, *_CHAMFER_TREES) | _cuda(3, _jztree(gpu.chamfer_jztree), _cupy(gpu.chamfer_kdtree)),
    ),
    Contest(Workload("normals-room", "normals", {"points": ROOM}, {"k": 20}), _cpu(3, *_NORMALS) | _cuda(3)),
    Contest(Workload("normals-room-30", "normals", {"points": ROOM}, {"k": 30}), _cpu(3, *_NORMALS) | _cuda(3)),
    Contest(
        Workload("outliers-room", "outliers", {"points": ROOM}, {"k": 20, "std_ratio": 2}),
        _cpu(4, Peer("Open3D", "open3d", surfaces.outliers_open3d)) | _cuda(None),
    ),
    Contest(
        Workload("isolated-room", "isolated", {"points": ROOM}, {"radius": 0.05, "min_neighbors": 5}),
        _cpu(None, Peer("Open3D", "open3d", surfaces.isolated_open3d)) | _cuda(None),
    ),
    Contest(
        Workload("surface-torus", "surface", {"mesh": Input("torus", 50_000, form="mesh.ply")}, {"samples": 8192}),
        _cpu(10, Peer("Open3D Poisson disk", "open3d", surfaces.surface_open3d)),
    ),
    *BATCHES,
    _emd(1, 2048, None, None),
    _emd(32, 2048, None, 255),
    _emd(1, 8192, 10, 253),
    _emd(1, 16_384, 10, None),
    _cut_off(1, 2048, 2.45),
    _cut_off(32, 2048, 6.5),
    _cut_off(1, 8192, 7),
    _cut_off(1, 16_384, 11),
    Contest(
        Workload("voxel-room", "voxel", {"points": ROOM}, {"size": 0.04}),
        _cpu(5, _numpy(cpu.voxel_numpy)) | _cuda(0.3, Peer("PyTorch unique", "torch", gpu.voxel_unique)),
    ),
    Contest(
        Workload("iou-train", "iou", {"a": Input("boxes", 512), "b": Input("boxes", 64, seed=1)}, {"bev": False}),
        _cpu(100, _shapely(cpu.iou_shapely)) | _cuda(0.02, _baseline(baselines.iou)),
    ),
    Contest(
        Workload("iou-dense", "iou", {"a": PROPOSALS, "b": PROPOSALS}, {"bev": True}),
        _cpu(50, _shapely(cpu.iou_shapely)) | _cuda(0.4, _baseline(baselines.iou)),
    ),
    Contest(
        Workload("nms-9k", "nms", {"boxes": PROPOSALS}, {"threshold": 0.7}),
        _cpu(50, _shapely(cpu.nms_shapely)) | _cuda(0.6, _baseline(baselines.nms)),
    ),
    Contest(
        Workload("nms-100k", "nms", {"boxes": Input("boxes", 100_000)}, {"threshold": 0.1}),
        _cpu(50, _shapely(cpu.nms_shapely)) | _cuda(3, _baseline(baselines.nms)),
    ),
    Contest(
        Workload("inbox-sweep", "inbox", {"points": SWEEP, "boxes": Input("boxes", 200)}),
        _cpu(20, _numpy(cpu.inbox_numpy)) | _cuda(0.03, _baseline(baselines.inbox)),
    ),
    Contest(Workload("render-room", "render", {"points": ROOM}), _cpu(None) | _cuda(3)),
    Contest(
        Workload("project-map", "project", {"points": HALL}, CAMERA),
        _cpu(10, _numpy(cpu.project_numpy)) | _cuda(1, Peer("CuPy", "cupy", gpu.project_cupy, compiles=True)),
    ),
    Contest(_read("read-binary", replace(HALL, form="ply")), _cpu(2, Peer("plyfile", "plyfile", cpu.read_plyfile))),
    Contest(_read("read-ascii", replace(ROOM, form="ascii.ply")), _cpu(8, Peer("Open3D", "open3d", cpu.read_open3d))),
    Contest(
        _read("read-compressed", replace(ROOM, form="compressed.pcd")),
        _cpu(1.2, Peer("pypcd4", "pypcd4", cpu.read_pypcd4)),
    ),
    Contest(
        _job("job-render", replace(ROOM, form="ply"), "render {cloud} -o {output}/room.png"),
        _cpu(8, Script("Open3D offscreen", "open3d", "render_script.py {cloud} {output}/room.png")),
    ),
    Contest(
        _job("job-sample", replace(ROOM, form="ply"), "sample {cloud} -n 100000 -o {output}/room.ply"),
        _cpu(4, _sample_script(100_000, 9)) | _cuda(None),
    ),
    Contest(
        _job("job-sweeps", replace(SWEEP, clouds=200, form="bin-folder"), "sample {cloud} -n 16384 -o {output}"),
        _cpu(2.5, _sample_script(16_384, 7)) | _cuda(1500),
    ),
    Contest(
        _job(
            "job-objects", Input("shape", 8192, clouds=10_000, form="ply-folder"), "sample {cloud} -n 1024 -o {output}"
        ),
        _cpu(4, _sample_script(1024, 5)) | _cuda(3000),
    ),
]
