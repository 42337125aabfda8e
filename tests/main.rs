//! Every test that uses pcproc from outside, in one binary so that it links once.

mod depth_images;
mod cuda_libraries;
mod device_sort;
mod kernel_images;
mod pose_files;
mod rendering;
mod support;
