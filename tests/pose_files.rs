//! Pose files as programs and people save them.

use std::path::Path;

use pcproc::internal::parse_pose;

use crate::support::files::npy;
use crate::support::mutation::mutate;

const POSE: [[f64; 4]; 4] =
    [[0.8, 0.6, 0.0, -3.72], [0.0, 0.0, -1.0, 1.2], [-0.6, 0.8, 0.0, 2.5], [0.0, 0.0, 0.0, 1.0]];

fn spellings() -> Vec<Vec<u8>> {
    let texts = [
        "0.8 0.6 0 -3.72\n0 0 -1 1.2\n-0.6 0.8 0 2.5\n0 0 0 1\n",
        "\u{feff}# cloud to camera\r\n0.8,0.6,0,-3.72\r\n0,0,-1,1.2\r\n\r\n-0.6,0.8,0,2.5",
        "Pose of frame 12\n0,8;0,6;0;-3,72\n0;0;-1;1,2\n-0,6;0,8;0;2,5\n0;0;0;1\n",
        "8.0e-01 6.0e-01 0 -3.72e+00 0 0 -1 1.2 -0.6 0.8 0 2.5\n",
        "[[ 0.8   0.6   0.   -3.72]\n [ 0.    0.   -1.    1.2 ]\n [-0.6   0.8   0.    2.5 ]\n [ 0.    0.    0.    1.  ]]",
        "[[0.8, 0.6, 0, -3.72], [0, 0, -1, 1.2], [-0.6, 0.8, 0, 2.5], [0, 0, 0, 1]]",
        "[\n  [0.8, 0.6, 0, -3.72],\n  [0, 0, -1, 1.2],\n  [-0.6, 0.8, 0, 2.5],\n  [0, 0, 0, 1]\n]\n",
    ];
    let array = npy("'<f8'", "False", "(4, 4)", bytemuck::cast_slice(&POSE));
    texts.map(Vec::from).into_iter().chain([array]).collect()
}

#[test]
fn every_usual_spelling_gives_the_same_matrix() {
    for bytes in spellings() {
        let pose = parse_pose(&bytes, Path::new("pose.txt")).map_err(|error| error.to_string());
        assert_eq!(pose, Ok(POSE), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn anything_but_one_matrix_is_refused_with_its_cause() {
    for (text, words) in [
        ("", "0 numbers"),
        ("1 0 0\n0 1 0\n0 0 1\n4 5 6\n", "12 numbers on 4 lines"),
        ("1 0 0 0 0 1 0 0 0 0 1 0\n1 0 0 0 0 1 0 0 0 0 1 5\n", "24 numbers"),
        ("1 0 0 0\n0 1 0 oops\n0 0 1 0\n", "line 2: \"oops\""),
        ("1 0 0 0\n0 1 0 0\n0 0 1 -inf\n0 0 0 1\n", "line 3"),
    ] {
        let message = parse_pose(text.as_bytes(), Path::new("pose.txt")).unwrap_err().to_string();
        assert!(message.starts_with("pose.txt: ") && message.contains(words), "{message}");
    }
}

#[test]
fn a_mutated_pose_is_read_or_refused_by_name() {
    mutate(&spellings(), 3000, |bytes| match parse_pose(bytes, Path::new("pose.txt")) {
        Ok(pose) => assert!(bytes.starts_with(b"\x93") || pose.as_flattened().iter().all(|number| number.is_finite())),
        Err(error) => assert_eq!(error.path(), Some(Path::new("pose.txt"))),
    });
}
