//! Every test that uses pcproc from outside, in one binary so that it links once.

mod box_commands;
mod box_cropping;
mod box_files;
mod box_overlap;
mod box_suppression;
mod command_line;
mod comparison;
mod cuda_libraries;
mod depth_images;
mod device_boxes;
mod device_example;
mod device_memory;
mod device_sampling;
mod device_searches;
mod device_sort;
mod device_voxels;
mod distance_gradients;
mod earth_movers_distance;
mod features;
mod filtering;
mod format_dialects;
mod format_faults;
mod format_guesses;
mod format_interop;
mod format_meaning;
mod format_mutations;
mod format_refusals;
mod format_round_trips;
mod format_variants;
#[cfg(target_os = "linux")]
mod gpu_failures;
#[cfg(target_os = "linux")]
mod gpu_setups;
mod grouping;
mod interpolation;
mod kernel_images;
mod label_files;
mod layers;
mod manual;
mod many_files;
mod merging;
mod meshes;
mod messages;
mod neighbor_commands;
mod normals;
mod normals_command;
mod outliers;
mod picture_commands;
mod pose_files;
mod previews;
mod release;
mod rendering;
mod report_means;
#[cfg(target_os = "linux")]
mod resource_limits;
mod resuming;
mod sample_command;
mod sampling;
mod simd_levels;
#[cfg(target_os = "linux")]
mod small_memory;
mod splitting;
mod stacking;
mod support;
mod transforming;
mod voxels;
