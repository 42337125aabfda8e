//! Pictures of clouds and boxes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pcproc::internal::{Background, panels_size, parse_background, parse_coloring, render_panels};
use pcproc::{Boxes, ClassNames, Device, MinIou, RenderOptions, Up, View};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::{Result, invalid};
use crate::files::Parts;
use crate::threads;

/// Shapes, scores and labels.
#[derive(FromPyObject)]
pub struct BoxParts(Vec<[f64; 7]>, Option<Vec<f64>>, Option<Vec<String>>);

impl BoxParts {
    fn into_boxes(self) -> Result<Boxes> {
        let mut boxes = Boxes::new(self.0)?;
        if let Some(scores) = self.1 {
            boxes = boxes.with_scores(scores)?;
        }
        if let Some(labels) = self.2 {
            boxes = boxes.with_labels(labels)?;
        }
        Ok(boxes)
    }
}

/// The keyword arguments of `pcproc.render`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    color: String,
    color_range: Option<[f64; 2]>,
    class_names: BTreeMap<i64, String>,
    size: Option<[u32; 2]>,
    view: Viewpoint,
    up: Option<String>,
    zoom: f64,
    center: Option<[f64; 3]>,
    point_size: Option<f32>,
    background: Option<String>,
    cutaway: Option<bool>,
    annotate: bool,
    truth: Option<BoxParts>,
    iou: Threshold,
    bev: bool,
    min_score: Option<f64>,
    tags: bool,
}

#[derive(FromPyObject)]
enum Threshold {
    ForAll(f64),
    ByLabel(BTreeMap<String, f64>),
}

#[derive(FromPyObject)]
enum Viewpoint {
    Named(String),
    Angles([f64; 2]),
}

impl Options {
    fn into_library(self, panels: usize) -> Result<RenderOptions> {
        let mut options = RenderOptions::default();
        options.color = parse_as("color", &self.color, parse_coloring)?;
        match self.background.map(|text| parse_as("background", &text, parse_background)).transpose()? {
            Some(Background::Color(color)) => options.background = Some(color),
            Some(Background::Transparent) => options.transparent = true,
            None => {}
        }
        let views = [("iso", View::Iso), ("top", View::Top), ("front", View::Front), ("side", View::Side)];
        options.view = match self.view {
            Viewpoint::Named(name) => choose("view", &name, &views)?,
            Viewpoint::Angles([azimuth, elevation]) => View::Orbit { azimuth, elevation },
        };
        let axes =
            [("x", Up::X), ("y", Up::Y), ("z", Up::Z), ("-x", Up::MinusX), ("-y", Up::MinusY), ("-z", Up::MinusZ)];
        options.up = self.up.map(|name| choose("up", &name, &axes)).transpose()?;
        options.size = self.size.unwrap_or(if panels > 1 { panels_size(panels) } else { options.size });
        (options.zoom, options.center, options.point_size) = (self.zoom, self.center, self.point_size);
        (options.color_range, options.class_names) = (self.color_range, ClassNames::new(self.class_names));
        options.truth = self.truth.map(BoxParts::into_boxes).transpose()?;
        options.min_iou = match self.iou {
            Threshold::ForAll(iou) => iou.into(),
            Threshold::ByLabel(ious) => {
                ious.into_iter().fold(MinIou::default(), |all, (label, iou)| all.with_label(label, iou))
            }
        };
        (options.bev, options.min_score, options.tags) = (self.bev, self.min_score, self.tags);
        (options.cutaway, options.annotate) = (self.cutaway, self.annotate);
        Ok(options)
    }
}

fn parse_as<T>(argument: &str, text: &str, parse: fn(&str) -> std::result::Result<T, &'static str>) -> Result<T> {
    parse(text).map_err(|hint| invalid(format!("{argument} is {text:?}; {hint}")))
}

fn choose<T: Copy>(argument: &str, name: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        invalid(format!("{argument} is {name:?}; choose from {}", names.join(", ")))
    })
}

#[pyclass(frozen)]
pub struct Picture(pcproc::Picture);

#[pymethods]
impl Picture {
    /// Width and height.
    #[getter]
    fn size(&self) -> (u32, u32) {
        self.0.size().into()
    }

    fn pixels<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        PyByteArray::new(py, self.0.pixels().as_flattened())
    }

    fn alpha<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyByteArray>> {
        self.0.alpha().map(|alpha| PyByteArray::new(py, alpha))
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        threads::run(py, 1, 0, || Ok(self.0.save(path)?))
    }
}

/// Each of `clouds` has its caption. Several are drawn as panels.
#[pyfunction]
pub fn render(
    py: Python,
    threads: usize,
    clouds: Vec<(String, Parts)>,
    boxes: Option<BoxParts>,
    options: Options,
) -> Result<Picture> {
    threads::run(py, threads, usize::MAX, || {
        let (boxes, mut options) = (boxes.map(BoxParts::into_boxes).transpose()?, options.into_library(clouds.len())?);
        let clouds = clouds.into_iter().map(|(title, parts)| Ok((title, parts.into_cloud()?)));
        Ok(Picture(match &clouds.collect::<Result<Vec<_>>>()?[..] {
            [(title, cloud)] => {
                options.title.clone_from(title);
                pcproc::render(&Device::Cpu, cloud, boxes.as_ref(), &options)?
            }
            panels => render_panels(&Device::Cpu, panels, boxes.as_ref(), &options)?,
        }))
    })
}
