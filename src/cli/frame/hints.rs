//! The library's messages, with flags in place of the options that they name.

use crate::error::Error;

/// Each option that a message of the library names, and its flag.
const FLAGS: &[(&str, &str)] = &[
    ("box_columns", "--box-columns"),
    ("calibration", "--calib"),
    ("columns", "--columns"),
    ("decimal", "--decimal"),
    ("dtype", "--dtype"),
    ("encoding", "--encoding"),
    ("field", "--field"),
    ("ignore", "--ignore"),
    ("iou_aligned", "--aligned"),
    ("iou_best", "--best"),
    ("key", "--key"),
    ("labels", "--labels"),
    ("max_depth", "--max-depth"),
    ("per_label", "--per-label"),
    ("protocol", "--protocol"),
];

/// `message` with `--decimal comma` for `` `decimal=comma` ``. Anything else in backticks stays.
pub fn with_flags(message: &str) -> String {
    let (mut worded, mut rest) = (String::new(), message);
    while let Some((before, opened)) = rest.split_once('`') {
        let flag = opened.split_once('`').and_then(|(quoted, after)| {
            let (option, value) = quoted.split_at(quoted.find('=').unwrap_or(quoted.len()));
            let (_, flag) = FLAGS.iter().find(|(name, _)| *name == option)?;
            Some((format!("{flag}{}", value.replacen('=', " ", 1)), after))
        });
        let (text, after) = flag.unwrap_or(("`".into(), opened));
        worded.extend([before, &text]);
        rest = after;
    }
    worded + rest
}

/// What the command prints for `error`.
pub fn explain(error: Error) -> String {
    let hint = with_flags(error.hint());
    error.with_hint(hint).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_options_become_flags() {
        let message = "a ` b: run `pcproc doctor`, or give `calibration` and `columns=x,y,z`";
        assert_eq!(with_flags(message), "a ` b: run `pcproc doctor`, or give --calib and --columns x,y,z");
    }
}
