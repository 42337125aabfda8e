"""The modules that pcproc stands in for. Every child process loads this file, so it imports next to nothing."""

from typing import NamedTuple


class Module(NamedTuple):
    name: str
    """What programs import. A package brings its submodules along."""
    source: str
    """The file, or the package's folder, under `pcproc/compat`."""
    not_covered: tuple[str, ...] = ()
    """The original's functions that the stand-in lacks. They can be imported, and raise when called."""
    only_if_missing: bool = False
    """Whether a module of this name that Python can find is left in place."""


class Extension(NamedTuple):
    title: str
    """Completes "standing in for"."""
    modules: tuple[Module, ...]


EXTENSIONS: tuple[Extension, ...] = (
    # PointNet++
    Extension("pointnet2_ops", (Module("pointnet2_ops", "pointnet2_ops"),)),
    Extension(
        "VoteNet's and GraspNet's extensions",
        (Module("pointnet2._ext", "graspnet/pointnet2.py"), Module("knn_pytorch.knn_pytorch", "graspnet/knn.py")),
    ),
    #
    # PoinTr and its relatives
    Extension("PoinTr's emd", (Module("emd", "pointr/emd.py"),)),
    Extension(
        "PoinTr's extensions",
        (
            Module("chamfer", "pointr/chamfer.py"),
            Module("gridding", "pointr/gridding.py"),
            Module("gridding_distance", "pointr/gridding_distance.py"),
            Module("cubic_feature_sampling", "pointr/cubic_feature_sampling.py"),
        ),
    ),
    Extension("chamfer_3D", (Module("chamfer_3D", "pointr/chamfer_3d.py"),)),
    Extension("knn_cuda", (Module("knn_cuda", "knn_cuda"),)),
    #
    # CMRNet
    Extension(
        "CMRNet's extensions",
        (Module("visibility", "cmrnet/visibility.py"), Module("correlation_cuda", "cmrnet/correlation.py")),
    ),
    #
    # OpenPCDet
    Extension(
        "OpenPCDet's extensions",
        (
            Module("pcdet.ops.iou3d_nms.iou3d_nms_cuda", "openpcdet/iou3d_nms.py"),
            Module("pcdet.ops.roiaware_pool3d.roiaware_pool3d_cuda", "openpcdet/roiaware_pool3d.py"),
            Module("pcdet.ops.roipoint_pool3d.roipoint_pool3d_cuda", "openpcdet/roipoint_pool3d.py"),
            Module("pcdet.ops.pointnet2.pointnet2_batch.pointnet2_batch_cuda", "openpcdet/pointnet2_batch.py"),
            Module("pcdet.ops.pointnet2.pointnet2_stack.pointnet2_stack_cuda", "openpcdet/pointnet2_stack.py"),
            Module("pcdet.ops.bev_pool.bev_pool_ext", "openpcdet/bev_pool.py"),
            Module("pcdet.ops.ingroup_inds.ingroup_inds_cuda", "openpcdet/ingroup_inds.py"),
            Module("pcdet.version", "openpcdet/version.py", only_if_missing=True),
        ),
    ),
    #
    # Stratified Transformer and its relatives
    Extension("pointops2_cuda", (Module("pointops2_cuda", "point_transformer/pointops2.py"),)),
    Extension("pointops_cuda", (Module("pointops_cuda", "point_transformer/pointops.py"),)),
    Extension("pointops", (Module("pointops", "pointops"),)),
    Extension("torch_points_kernels", (Module("torch_points_kernels", "torch_points_kernels"),)),
    Extension(
        "torch_cluster",
        (Module("torch_cluster", "torch_cluster", not_covered=("graclus_cluster", "neighbor_sampler", "random_walk")),),
    ),
)

MODULES = {module.name: (extension, module) for extension in EXTENSIONS for module in extension.modules}
