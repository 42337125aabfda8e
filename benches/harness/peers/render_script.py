"""What people write in place of `pcproc render`: render_script.py INPUT OUTPUT"""

import sys

import open3d
from open3d.visualization import rendering

cloud = open3d.io.read_point_cloud(sys.argv[1])
material = rendering.MaterialRecord()
material.shader = "defaultUnlit"
renderer = rendering.OffscreenRenderer(1280, 960)
renderer.scene.add_geometry("cloud", cloud, material)
bounds = cloud.get_axis_aligned_bounding_box()
renderer.setup_camera(35, bounds.get_center(), bounds.get_center() + bounds.get_max_extent(), [0, 0, 1])
open3d.io.write_image(sys.argv[2], renderer.render_to_image())
