//! Every test that uses pcproc from outside, in one binary so that it links once.

mod support;
