//! Boxes from a text table.

use std::borrow::Cow;
use std::ops::Range;

use nalgebra::Matrix4;
use rayon::prelude::*;

use super::columns::{BoxColumns, ORDER};
use super::{Appearance, BoxFile, BoxReadOptions, Rows, kitti, numeric_label};
use crate::cloud::{BOX_COLUMNS, Boxes, box_number_fault};
use crate::error::{Error, Result};
use crate::io::Calibration;
use crate::io::limits::{MAX_COLUMNS, excerpt};
use crate::io::text::number::is_missing;
use crate::io::text::{Dialect, Row, Table, is_filler, lines};

const ROWS_PER_TASK: usize = 2048;

#[derive(Debug)]
pub struct TextRows {
    pub text: String,
    /// The length of the titles, comments and header above the first row.
    pub preamble: usize,
    /// Each box's line within `text`.
    pub spans: Vec<Range<usize>>,
    pub first_line: usize,
    pub dialect: Dialect,
    pub is_kitti: bool,
    /// In lower case. Rows written under the same one stay as they are.
    pub extension: String,
}

impl TextRows {
    /// For rows with KITTI's `columns`.
    pub fn appearances(&self, columns: &BoxColumns) -> Result<Vec<Appearance>> {
        let places = kitti::APPEARANCE.map(|place| place + columns.label.unwrap_or(0));
        let appearance = |span: &Range<usize>| {
            let mut cells = self.dialect.cells(&self.text.as_bytes()[span.clone()]).enumerate();
            let [truncation, occlusion, top, bottom] = places.map(|place| {
                let cell = cells.find(|&(at, _)| at == place).map_or(&[][..], |(_, cell)| cell);
                self.dialect.number(cell).filter(|number| number.is_finite()).ok_or_else(|| {
                    let (line, name) = (lines(&self.text.as_bytes()[..span.start]).count() + 1, &columns.names[place]);
                    let cause =
                        format!("line {line}, column {} ({name}): {} is not a finite number", place + 1, excerpt(cell));
                    Error::input(cause, "correct or remove that line")
                })
            });
            Ok(Appearance { truncation: truncation?, occlusion: occlusion?, height: bottom? - top? })
        };
        self.spans.iter().map(appearance).collect()
    }
}

pub fn read(text: String, extension: String, options: &BoxReadOptions) -> Result<BoxFile> {
    let table = Table::parse(&text, options.decimal, &BoxColumns::are_named_by)?;
    let mut warnings = Vec::from_iter(table.warning.clone().into_iter().chain(skipped_line(&table)?));
    let mut rows = whole_rows(&text, &table, &mut warnings)?;
    let parser = RowParser::new(&table, &rows, options, &mut warnings)?;
    rows.retain(|row| !parser.is_dont_care(row));
    let (boxes, missing_score) = parser.boxes(&rows)?;

    let spans = rows.iter().map(|row| span(&text, row)).collect();
    let (preamble, first_line) = (table.preamble().len(), rows.first().map_or(1, |row| row.line));
    let is_kitti = parser.camera_to_lidar.is_some();
    let RowParser { dialect, columns, .. } = parser;
    let rows = Rows::Text(TextRows { text, preamble, spans, first_line, dialect, is_kitti, extension });
    Ok(BoxFile { boxes, warnings, columns, missing_score, rows })
}

fn span(text: &str, row: &Row) -> Range<usize> {
    let start = row.text.as_ptr().addr() - text.as_ptr().addr();
    start..start + row.text.len()
}

/// The rows, of which one with a line break between quotes takes several lines.
fn whole_rows<'a>(text: &'a str, table: &Table<'a>, warnings: &mut Vec<String>) -> Result<Vec<Row<'a>>> {
    let has_odd_quotes = |row: &Row| memchr::memchr_iter(b'"', row.text.as_bytes()).count() % 2 == 1;
    let (mut lines, mut rows, mut first_joined) = (table.rows(), Vec::new(), None);
    while let Some(mut row) = lines.next() {
        if has_odd_quotes(&row) && table.dialect.cells(row.text.as_bytes()).any(|cell| cell.starts_with(b"\"")) {
            let unclosed = || Error::input(format!("line {}: a quote is never closed", row.line), "correct that line");
            let last = lines.find(has_odd_quotes).ok_or_else(unclosed)?;
            row.text = &text[span(text, &row).start..span(text, &last).end];
            first_joined.get_or_insert((row.line, last.line));
        }
        rows.push(row);
    }
    let warning = |(first, last)| format!("lines {first} to {last} are one row, because a quoted cell spans them");
    warnings.extend(first_joined.map(warning));
    Ok(rows)
}

/// The number of the header's line, if there is one.
fn header_line(table: &Table) -> Option<usize> {
    let names = table.header.as_ref()?;
    let holds_names = |line: &str| names.iter().flat_map(|name| name.split('"')).all(|part| line.contains(part));
    table.preamble().lines().zip(1..).filter(|(line, _)| holds_names(line)).last().map(|(_, number)| number)
}

/// A title or a line of units is worth a warning. Digits below a header are a damaged row, and text with no rows at all
/// is no box file.
fn skipped_line(table: &Table) -> Result<Option<String>> {
    let mut below_header = table.preamble().lines().zip(1..).skip(header_line(table).unwrap_or(0));
    let Some((line, number)) = below_header.find(|(line, _)| !is_filler(line.as_bytes())) else { return Ok(None) };
    let cause = format!("line {number}, {}, is not a box", excerpt(line.as_bytes()));
    let is_damaged_row = table.header.is_some() && line.contains(|letter: char| letter.is_ascii_digit());
    if is_damaged_row || table.rows().next().is_none() {
        return Err(Error::input(cause, format!("give each line the columns {ORDER}")));
    }
    Ok(Some(format!("{cause} and was skipped")))
}

struct RowParser {
    dialect: Dialect,
    columns: BoxColumns,
    /// For a KITTI file.
    camera_to_lidar: Option<Matrix4<f64>>,
}

impl RowParser {
    fn new(table: &Table, rows: &[Row], options: &BoxReadOptions, warnings: &mut Vec<String>) -> Result<Self> {
        let dialect = table.dialect;
        let first: Vec<&[u8]> = rows.iter().take(1).flat_map(|row| dialect.cells(row.text.as_bytes())).collect();
        let width = first.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let is_word = |cell: &[u8]| !cell.is_empty() && dialect.number(cell).is_none();
        let named = table.header.as_ref().filter(|names| BoxColumns::are_named_by(names));

        let is_kitti = match named {
            Some(names) => kitti::is_header(names),
            None => {
                let (starts_with_type, is_calibrated) = (width > 0 && is_word(first[0]), options.calibration.is_some());
                // Any two of the three signs will do.
                [starts_with_type, is_calibrated, kitti::has_width(width)].into_iter().filter(|&sign| sign).count() >= 2
            }
        };
        let numbers = |place: usize| -> Vec<f64> {
            rows.iter().filter_map(|row| dialect.number(dialect.cells(row.text.as_bytes()).nth(place)?)).collect()
        };
        let tracking =
            kitti::tracking_columns(width, first.iter().position(|cell| is_word(cell))).filter(|_| named.is_none());
        let given = options.box_columns.as_deref();
        // A last cell that is empty may be a column, or only a separator too many.
        let own_width =
            given.map(<[String]>::len).filter(|count| (width..=first.len()).contains(count)).unwrap_or(width);
        let is_settled = named.is_some() || is_kitti || tracking.is_some();
        let given = BoxColumns::given_for(given, own_width, is_settled, warnings)?;

        if given.is_none() && (is_kitti || tracking.is_some()) {
            if tracking.is_some() && numbers(0).windows(2).any(|frames| frames[0] != frames[1]) {
                warnings.push(
                    "this KITTI tracking file has several frames, and all were read; keep the lines of one".into(),
                );
            }
            let columns = tracking.unwrap_or_else(|| kitti::columns(named.map_or(width, Vec::len)));
            let calibrated = options.calibration.as_ref().map(Calibration::camera_to_lidar);
            let Some(camera_to_lidar) = calibrated.or(options.uncalibrated.then_some(kitti::CAMERA_AXES)) else {
                let (line, x) = (rows.first().map_or(1, |row| row.line), columns.shape[0] + 1);
                let cause = format!("line {line}, columns {x} to {}: this KITTI label is in the camera's frame", x + 3);
                return Err(Error::input(cause, "give the frame's calibration file with `calibration`"));
            };
            return Ok(Self { dialect, columns, camera_to_lidar: Some(camera_to_lidar) });
        }

        let ends_in_word = |row: &Row| dialect.cells(row.text.as_bytes()).nth(7).is_some_and(is_word);
        let columns = match (given, named) {
            (Some(columns), _) => columns,
            (_, Some(names)) => {
                BoxColumns::by_name(names.clone(), &format!("line {}", header_line(table).unwrap_or(1)))?
            }
            _ => {
                let columns = match width {
                    8 if rows.iter().all(ends_in_word) => BoxColumns::labeled_without_score(),
                    // The first row may lack a label that others have.
                    8 => BoxColumns::by_position(first.len().min(9)),
                    _ => BoxColumns::by_position(width),
                };
                warnings.extend(columns.guess_warning(table.header.is_some(), &numbers));
                columns
            }
        };
        warnings.extend(columns.tilt_warning(&numbers));
        if !columns.shape.contains(&0) {
            warnings.extend(table.comment_warning(columns.names.len()));
        }
        Ok(Self { dialect, columns, camera_to_lidar: None })
    }

    fn label_cell<'a>(&self, row: &Row<'a>) -> Option<&'a [u8]> {
        self.dialect.cells(row.text.as_bytes()).nth(self.columns.label?)
    }

    fn is_dont_care(&self, row: &Row) -> bool {
        self.label_cell(row).is_some_and(|label| label.eq_ignore_ascii_case(b"DontCare"))
    }

    /// The boxes, and the place of the first score that is missing.
    fn boxes(&self, rows: &[Row]) -> Result<(Boxes, Option<String>)> {
        let (mut shapes, mut scores, mut labels) =
            (vec![[0.0; 7]; rows.len()], vec![0.0; rows.len()], vec![&[][..]; rows.len()]);
        let parsed = (rows, &mut shapes, &mut scores, &mut labels).into_par_iter().with_min_len(ROWS_PER_TASK);
        let faults = parsed.map_init(Vec::new, |cells, (row, shape, score, label)| {
            cells.clear();
            cells.extend(self.dialect.cells(row.text.as_bytes()).take(2 * MAX_COLUMNS));
            self.parse(row.line, cells).map(|parts| (*shape, *score, *label) = parts).err()
        });
        if let Some(fault) = faults.find_map_first(|fault| fault) {
            return Err(fault);
        }

        let mut boxes = Boxes::new(shapes)?;
        let missing = rows.iter().zip(&scores).find(|(_, score)| score.is_nan()).zip(self.columns.score);
        let missing = missing.map(|((row, _), place)| format!("line {}, column {} (score)", row.line, place + 1));
        if self.columns.score.is_some() && missing.is_none() {
            boxes = boxes.with_scores(scores)?;
        }
        if labels.iter().any(|label| !label.is_empty()) {
            boxes = boxes.with_labels(labels.iter().map(|cell| self.label(cell)))?;
        }
        Ok((boxes, missing))
    }

    fn label<'a>(&self, cell: &'a [u8]) -> Cow<'a, str> {
        match std::str::from_utf8(cell) {
            Ok(word) if word.bytes().all(|byte| byte.is_ascii_alphabetic()) => word.into(),
            _ => self.dialect.number(cell).and_then(numeric_label).unwrap_or_else(|| Dialect::text(cell)).into(),
        }
    }

    /// A row's seven numbers, score and label.
    fn parse<'a>(&self, line: usize, cells: &[&'a [u8]]) -> Result<([f64; 7], f64, &'a [u8])> {
        let BoxColumns { names, shape, score, label, .. } = &self.columns;
        let fault = |place: usize, cause: &str, hint: &str| {
            Error::input(format!("line {line}, column {} ({}): {cause}", place + 1, names[place]), hint)
        };
        if let Some(place) = (names.len()..cells.len()).find(|&place| !cells[place].is_empty()) {
            let cause = format!("line {line}, column {}: the file has only {} columns", place + 1, names.len());
            return Err(Error::input(cause, "put quotes around a cell that holds the separator, or correct that line"));
        }
        let cell = |place: usize| {
            let hint = || format!("a box is {ORDER}, and every line needs the same columns");
            let missing =
                || fault(place, &format!("missing, because the line has only {} columns", cells.len()), &hint());
            cells.get(place).copied().ok_or_else(missing)
        };
        // `role` is a place in `BOX_COLUMNS`, or past them for the score.
        let number = |role: usize, place: usize| {
            let cell = cell(place)?;
            if role == BOX_COLUMNS.len() && (is_missing(cell) || cell.eq_ignore_ascii_case(b"nan")) {
                return Ok(f64::NAN);
            }
            let wrong = || fault(place, &format!("{} is not a number", excerpt(cell)), "correct or remove that line");
            let value = self.dialect.number(cell).ok_or_else(wrong)?;
            box_number_fault(role, value).map_or(Ok(value), |(cause, hint)| Err(fault(place, &cause, hint)))
        };

        let mut numbers = [0.0; 7];
        for (role, &place) in shape.iter().enumerate() {
            numbers[role] = number(role, place)?;
        }
        let numbers = match &self.camera_to_lidar {
            Some(camera_to_lidar) => kitti::to_lidar(numbers, camera_to_lidar),
            None => self.columns.in_radians(numbers),
        };
        Ok((numbers, score.map_or(Ok(0.0), |place| number(7, place))?, label.map_or(Ok(&[][..]), cell)?))
    }
}
