//! The data model: clouds of typed columns, and the positions that operators see.

mod batch;
mod boxes;
mod class_names;
mod meaning;
mod mesh;
mod metadata;
mod positions;
mod summary;
mod values;

pub use batch::{Batch, total_of};
pub use boxes::{BOX_COLUMNS, Boxes, LARGEST_BOX_NUMBER, box_number_fault, reaches_score};
pub use class_names::ClassNames;
pub use meaning::{full_scale, plain_name};
pub use mesh::{Faces, Mesh, missing_vertex};
pub use metadata::{LasMetadata, LasRecord, Metadata};
pub use positions::{Positions, median_of, non_finite_warning};
pub use summary::Summary;
pub(crate) use values::with_values;
pub use values::{Number, Scalar, Values};

use crate::error::{Error, Result};
use crate::geom::Point;

/// The most rows that a cloud may have, so that a row fits in 31 bits.
pub const MAX_ROWS: usize = i32::MAX as usize;
/// Stands for "none" among rows.
pub const NO_ROW: u32 = u32::MAX;

/// One named column of a cloud.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub(crate) name: String,
    pub(crate) count: usize,
    pub(crate) values: Values,
}

impl Field {
    /// A column with one number per row.
    pub fn new(name: impl Into<String>, values: impl Into<Values>) -> Self {
        Self::with_count(name, 1, values)
    }

    /// A column with `count` numbers per row, such as a descriptor.
    pub fn with_count(name: impl Into<String>, count: usize, values: impl Into<Values>) -> Self {
        Self { name: name.into(), count, values: values.into() }
    }

    /// The name, spelled as in the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Numbers per row.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The numbers, row after row.
    pub fn values(&self) -> &Values {
        &self.values
    }

    pub(crate) fn select(&self, rows: &[u32]) -> Self {
        Self::with_count(&self.name, self.count, self.values.select(self.count, rows))
    }

    /// Bytes per row.
    pub(crate) fn row_bytes(&self) -> usize {
        self.count * self.values.scalar().size()
    }

    fn require_rows(&self, rows: usize) -> Result<()> {
        let Self { name, count, values } = self;
        if *count > 0 && Some(values.len()) == rows.checked_mul(*count) {
            return Ok(());
        }
        let cause = format!("the field {name:?} has {} numbers for {rows} rows of {count}", values.len());
        Err(Error::input(cause, "give every field the same number of rows"))
    }
}

/// A point cloud: named, typed columns of equal length, three of which are x, y and z.
#[derive(Clone, Debug, PartialEq)]
pub struct Cloud {
    fields: Vec<Field>,
    axes: [usize; 3],
    pub(crate) metadata: Metadata,
}

impl Cloud {
    /// Makes a cloud of `fields`, among which must be `x`, `y` and `z`, in any letter case.
    pub fn new(fields: Vec<Field>) -> Result<Self> {
        let axis = |name| position(&fields, name).filter(|&index| fields[index].count == 1);
        let [Some(x), Some(y), Some(z)] = ["x", "y", "z"].map(axis) else {
            let cause = format!("has no x, y and z fields, only {}", names(&fields));
            return Err(Error::input(cause, "use a file that holds positions, or name those columns x, y and z"));
        };
        let rows = fields[x].values.len();
        require_row_limit(rows as u64)?;
        fields.iter().try_for_each(|field| field.require_rows(rows))?;
        Ok(Self { fields, axes: [x, y, z], metadata: Metadata::default() })
    }

    /// Makes a cloud with only positions.
    pub fn from_points(points: &[Point]) -> Result<Self> {
        Self::from_rows(points)
    }

    /// [`Cloud::from_points`] for coordinates of any type.
    #[doc(hidden)]
    pub fn from_rows<T: Copy>(points: &[[T; 3]]) -> Result<Self>
    where
        Vec<T>: Into<Values>,
    {
        let column = |axis: usize| points.iter().map(|point| point[axis]).collect::<Vec<T>>();
        Self::new(vec![Field::new("x", column(0)), Field::new("y", column(1)), Field::new("z", column(2))])
    }

    /// The number of rows, finite or not.
    pub fn len(&self) -> usize {
        self.fields[self.axes[0]].values.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every column, in the file's order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The column called `name`; failing that, one whose name differs only in letter case.
    pub fn field(&self, name: &str) -> Option<&Field> {
        position(&self.fields, name).map(|index| &self.fields[index])
    }

    /// Adds a column, or replaces the one of that name.
    pub fn set_field(&mut self, field: Field) -> Result<()> {
        field.require_rows(self.len())?;
        // A color from elsewhere may need renaming even for the format that the cloud came from.
        self.metadata.source.take_if(|_| field.is_color());
        match self.fields.iter().position(|old| old.name == field.name) {
            Some(index) if self.axes.contains(&index) && field.count != 1 => {
                return Err(Error::input(format!("{:?} is a coordinate", field.name), "give it one number per row"));
            }
            Some(index) => self.fields[index] = field,
            None => self.fields.push(field),
        }
        Ok(())
    }

    /// The given rows in the given order, with every attribute.
    pub fn select(&self, rows: &[u32]) -> Result<Self> {
        require_rows_below(rows, self.len())?;
        require_row_limit(rows.len() as u64)?;
        crate::memory::require(rows.len() as u128 * self.row_bytes() as u128, "the selected rows", "select fewer")?;
        Ok(self.with_columns(self.fields.iter().map(|field| field.select(rows)).collect()))
    }

    /// The fields of these `names` in that order, after those of x, y and z that are not among them.
    pub(crate) fn keep_fields(self, names: &[String]) -> Result<Self> {
        let named = names.iter().map(|name| Ok(self.require_field(name)?.name.clone())).collect::<Result<Vec<_>>>()?;
        let axes = self.coordinates().map(|axis| axis.name.clone());
        let place = |field: &Field| named.iter().position(|name| *name == field.name);
        let Self { mut fields, metadata, .. } = self;
        fields.retain(|field| place(field).is_some() || axes.contains(&field.name));
        fields.sort_by_key(place);
        Ok(Self { metadata, ..Self::new(fields)? })
    }

    pub(crate) fn into_fields(self) -> Vec<Field> {
        self.fields
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.fields.iter().map(Field::row_bytes).sum()
    }

    /// A cloud of the same schema and metadata with other rows.
    pub(crate) fn with_columns(&self, fields: Vec<Field>) -> Self {
        Self { fields, axes: self.axes, metadata: self.metadata.for_other_rows() }
    }

    /// Like [`Cloud::field`], with an error that lists the fields and suggests one.
    pub(crate) fn require_field(&self, name: &str) -> Result<&Field> {
        self.field(name).ok_or_else(|| {
            let likeness = |field: &Field| strsim::jaro(&field.name.to_lowercase(), &name.to_lowercase());
            let closest = self.fields.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let hint = closest.filter(|field| likeness(field) > 0.7);
            let hint = hint.map_or(String::new(), |field| format!("did you mean {:?}? ", field.name));
            Error::input(format!("has no field {name:?}"), format!("{hint}choose from {}", names(&self.fields)))
        })
    }

    /// The x, y and z columns.
    pub(crate) fn coordinates(&self) -> [&Field; 3] {
        self.axes.map(|index| &self.fields[index])
    }

    /// Every column but x, y and z.
    pub(crate) fn attributes(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().enumerate().filter(|(index, _)| !self.axes.contains(index)).map(|(_, field)| field)
    }

    /// One row's coordinates as they were stored.
    #[inline]
    pub(crate) fn point(&self, row: usize) -> [f64; 3] {
        self.coordinates().map(|field| field.values.f64_at(row))
    }

    /// Whether a row's coordinates are finite as they were stored.
    #[inline]
    pub(crate) fn is_finite(&self, row: usize) -> bool {
        self.point(row).iter().all(|coordinate| coordinate.is_finite())
    }
}

/// Refuses more than [`MAX_ROWS`] rows.
pub fn require_row_limit(rows: u64) -> Result<()> {
    if rows <= MAX_ROWS as u64 {
        return Ok(());
    }
    Err(Error::input(format!("{rows} rows are above the limit of {MAX_ROWS}"), "split the cloud into tiles"))
}

/// Refuses a row that is past the end of `len` rows.
pub fn require_rows_below(rows: &[u32], len: usize) -> Result<()> {
    match rows.iter().find(|&&row| row as usize >= len) {
        Some(row) => Err(Error::input(format!("row {row} is past the end"), format!("use rows below {len}"))),
        None => Ok(()),
    }
}

fn position(fields: &[Field], name: &str) -> Option<usize> {
    let exact = fields.iter().position(|field| field.name == name);
    exact.or_else(|| fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)))
}

fn names(fields: &[Field]) -> String {
    match fields {
        [] => "an empty list".into(),
        _ => fields.iter().map(Field::name).collect::<Vec<_>>().join(", "),
    }
}
