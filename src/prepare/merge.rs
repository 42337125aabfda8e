//! Joining clouds end to end, one at a time, so that only the result is ever whole in memory.

use std::sync::Arc;

use crate::cloud::{Cloud, Field, Metadata, Number, Scalar, Values, full_scale, require_row_limit, with_values};
use crate::error::{Error, Result};
use crate::io::numeric::{convert, numbers};
use crate::io::{coordinate_system, usual_name};
use crate::memory;

/// The clouds so far.
#[derive(Default)]
pub struct Merger {
    whole: Option<Cloud>,
    /// The fields that some cloud lacked.
    filled: Vec<String>,
    /// Whether some cloud had no coordinate system.
    has_unplaced: bool,
    /// The [`color_scale`] of the whole, kept so that its rows are not searched again for every part.
    color_scale: Option<f64>,
}

impl Merger {
    /// Adds the rows of `part`, and returns warnings about it. After an error, the merger is empty.
    pub fn push(&mut self, mut part: Cloud) -> Result<Vec<String>> {
        if part.is_empty() && self.whole.is_some() {
            return Ok(Vec::new());
        }
        self.has_unplaced |= !part.is_empty() && coordinate_system(&part).is_none();
        let scale = color_scale(&part);
        let differ_in_scale = scale.is_some_and(|scale| scale != *self.color_scale.get_or_insert(scale));
        let Some(mut whole) = self.whole.take().filter(|whole| !whole.is_empty()) else {
            self.whole = Some(part);
            return Ok(Vec::new());
        };
        let rows = [whole.len(), part.len()];
        require_row_limit((rows[0] + rows[1]) as u64)?;
        let (mut metadata, mut warnings) = (joined_metadata(&whole, &part)?, Vec::new());
        if differ_in_scale || differ_in_color_fields(&whole, &part) {
            self.color_scale = Some(255.0);
            warnings.push("its color is stored unlike that of the clouds before it, so all get 8-bit channels".into());
            (whole, part, metadata.source) = (with_byte_color(whole)?, with_byte_color(part)?, None);
        }

        let (mut fields, mut theirs) = (whole.into_fields(), part.into_fields());
        let partners = take_partners(&fields, &mut theirs);
        for (field, partner) in fields.iter_mut().zip(partners) {
            let partner = partner.unwrap_or_else(|| self.blank(field, rows[1]));
            append(field, partner, &mut warnings)?;
        }
        for new in theirs {
            memory::require(rows[0] as u128 * new.row_bytes() as u128, "the merged cloud", FEWER)?;
            let mut field = self.blank(&new, rows[0]);
            append(&mut field, new, &mut warnings)?;
            fields.push(field);
        }
        self.whole.insert(Cloud::new(fields)?).metadata = metadata;
        Ok(warnings)
    }

    /// The whole, and warnings about it.
    pub fn finish(self) -> Result<(Cloud, Vec<String>)> {
        let whole = self.whole.ok_or_else(|| Error::usage("there is nothing to merge", "give a cloud or more"))?;
        let mut warnings = Vec::new();
        if !self.filled.is_empty() {
            let names = self.filled.join(", ");
            warnings.push(format!(
                "some inputs lack {names}; their rows have NaN there, or 0 in integers and packed colors"
            ));
        }
        if self.has_unplaced && coordinate_system(&whole).is_some() {
            warnings.push("some inputs have no coordinate system, and are taken to be in that of the others".into());
        }
        Ok((whole, warnings))
    }

    /// A field like `model` that says "no data" in each of `rows`.
    fn blank(&mut self, model: &Field, rows: usize) -> Field {
        if !self.filled.contains(&model.name) {
            self.filled.push(model.name.clone());
        }
        let mut values = Values::zeros(model.values.scalar(), rows * model.count);
        match &mut values {
            Values::F32(numbers) if !model.is_packed_color() => numbers.fill(f32::NAN),
            Values::F64(numbers) => numbers.fill(f64::NAN),
            _ => {}
        }
        Field::with_count(&model.name, model.count, values)
    }
}

const FEWER: &str = "merge fewer clouds, or thin them first";

/// Takes from `theirs` the field that says the same as each of `ours`: under the same name, or another spelling of it.
fn take_partners(ours: &[Field], theirs: &mut Vec<Field>) -> Vec<Option<Field>> {
    let mut take = |is_it: &dyn Fn(&Field) -> bool| theirs.iter().position(is_it).map(|place| theirs.remove(place));
    let same: Vec<_> = ours.iter().map(|field| take(&|other| other.name == field.name)).collect();
    // In a name of one letter the case matters: `t` is a time and `T` a temperature.
    let key = |Field { name, .. }: &Field| {
        let usual = usual_name(name);
        if usual.is_empty() || (name.len() == 1 && !"xyzrgb".contains(&usual)) { name.clone() } else { usual }
    };
    ours.iter().zip(same).map(|(field, same)| same.or_else(|| take(&|other| key(other) == key(field)))).collect()
}

fn append(field: &mut Field, mut more: Field, warnings: &mut Vec<String>) -> Result<()> {
    if field.count != more.count {
        let cause =
            format!("has {} numbers a row in {:?}, and earlier clouds have {}", more.count, more.name, field.count);
        return Err(Error::input(cause, "merge clouds of one kind"));
    }
    let scalar = common_type(field.values.scalar(), more.values.scalar());
    for Field { name, values, .. } in [&mut *field, &mut more] {
        if values.scalar() != scalar {
            memory::require(values.len() as u128 * scalar.size() as u128, "the merged cloud", FEWER)?;
            let is_long = |index| values.f64_at(index).abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64;
            if !values.scalar().is_float() && (0..values.len()).any(is_long) {
                warnings.push(format!("the inputs differ in the type of {name}, and f64 rounds its largest numbers"));
            }
            *values = convert(values, 0..values.len(), scalar);
        }
    }
    with_values!(&mut field.values, numbers => extend(numbers, more.values.as_bytes()))
}

fn extend<T: Number>(numbers: &mut Vec<T>, bytes: &[u8]) -> Result<()> {
    // An empty column's address need not suit `T`.
    let more: &[T] = bytemuck::try_cast_slice(bytes).unwrap_or_default();
    if numbers.capacity() - numbers.len() < more.len() {
        // Doubling would ask for twice the result's size.
        let room = more.len().max(numbers.len() / 8);
        memory::require((room * size_of::<T>()) as u128, "the merged cloud's next part", FEWER)?;
        let no_room = |_| Error::too_large("the merged cloud does not fit in memory", FEWER);
        numbers.try_reserve_exact(room).map_err(no_room)?;
    }
    numbers.extend_from_slice(more);
    Ok(())
}

/// The smallest type that holds every value of both, or else `f64`.
fn common_type(a: Scalar, b: Scalar) -> Scalar {
    use Scalar::*;
    let is_signed = |scalar| matches!(scalar, I8 | I16 | I32 | I64);
    let holds = |wide: Scalar, narrow: Scalar| match wide {
        _ if wide == narrow => true,
        F32 => narrow.fits_f32(),
        _ => !narrow.is_float() && wide.size() > narrow.size() && (is_signed(wide) || !is_signed(narrow)),
    };
    [U8, I8, U16, I16, U32, I32, U64, I64, F32]
        .into_iter()
        .find(|&wide| holds(wide, a) && holds(wide, b))
        .unwrap_or(F64)
}

/// The level of full brightness in the cloud's channels. Black is the same on any scale, and has none.
fn color_scale(cloud: &Cloud) -> Option<f64> {
    let channels = cloud.color_channels()?.map(Field::values);
    channels.into_iter().flat_map(numbers).any(|level| level > 0.0).then(|| full_scale(&channels))
}

/// Whether both have color, under other names or in other types.
fn differ_in_color_fields(a: &Cloud, b: &Cloud) -> bool {
    let layout = |cloud: &Cloud| -> Vec<_> {
        let channels = cloud.color_fields().into_iter().filter(|field| !is_alpha(field));
        channels.map(|field| (usual_name(&field.name), field.values.scalar())).collect()
    };
    let [a, b] = [a, b].map(layout);
    !a.is_empty() && !b.is_empty() && a != b
}

fn is_alpha(field: &Field) -> bool {
    usual_name(&field.name) == "alpha"
}

fn with_byte_color(cloud: Cloud) -> Result<Cloud> {
    let colors = cloud.colors().unwrap_or_default();
    let old = cloud.color_fields().into_iter().filter(|field| !is_alpha(field));
    let old: Vec<_> = old.map(|field| field.name.clone()).collect();
    let with_alpha =
        cloud.packed_color().filter(|packed| usual_name(&packed.name) == "rgba" && cloud.alpha().is_none());
    let alpha = with_alpha.map(|packed| Vec::from_iter(packed.packed_bytes().iter().map(|&[.., alpha]| alpha)));
    let mut fields = cloud.into_fields();
    fields.retain(|field| !old.contains(&field.name));
    for (channel, name) in ["red", "green", "blue"].into_iter().enumerate() {
        fields.push(Field::new(name, colors.iter().map(|color| color[channel]).collect::<Vec<_>>()));
    }
    fields.extend(alpha.map(|alpha| Field::new("alpha", alpha)));
    Cloud::new(fields)
}

/// What holds for both, with the finer of two LAS grids.
fn joined_metadata(whole: &Cloud, part: &Cloud) -> Result<Metadata> {
    let (ours, theirs) = (&whole.metadata, &part.metadata);
    let mut las = match (coordinate_system(whole), coordinate_system(part)) {
        (Some(a), Some(b)) if a != b => {
            let hint = "reproject all to one, for example with PDAL";
            return Err(Error::input("has another coordinate system than the clouds before it", hint));
        }
        (None, Some(_)) => theirs.las.clone(),
        _ => ours.las.clone().or_else(|| theirs.las.clone()),
    };
    if let (Some(las), Some(a), Some(b)) = (&mut las, &ours.las, &theirs.las) {
        Arc::make_mut(las).scale = std::array::from_fn(|axis| a.scale[axis].min(b.scale[axis]));
    }
    Ok(Metadata {
        viewpoint: ours.viewpoint.filter(|_| ours.viewpoint == theirs.viewpoint),
        comments: ours.comments.iter().filter(|comment| theirs.comments.contains(comment)).cloned().collect(),
        has_faces: ours.has_faces || theirs.has_faces,
        source: ours.source.filter(|_| ours.source == theirs.source),
        las,
        ..Metadata::default()
    })
}
