//! Every test that uses pcproc from outside, in one binary so that it links once.

mod device_sort;
mod kernel_images;
mod support;
