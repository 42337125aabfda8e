//! Pictures of clouds and boxes.

use std::path::PathBuf;

use pcproc::{Boxes, Coloring, Device, RenderOptions, Up, View};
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
    size: [u32; 2],
    view: Viewpoint,
    up: Option<String>,
    zoom: f64,
    point_size: Option<f32>,
    background: Option<[u8; 3]>,
    cutaway: Option<bool>,
    title: String,
    annotate: bool,
}

#[derive(FromPyObject)]
enum Viewpoint {
    Named(String),
    Angles([f64; 2]),
}

impl Options {
    fn into_library(self) -> Result<RenderOptions> {
        let mut options = RenderOptions::default();
        options.color = match self.color.as_str() {
            "auto" => Coloring::Auto,
            "rgb" => Coloring::Rgb,
            "height" => Coloring::Height,
            _ => Coloring::Field(self.color),
        };
        let views = [("iso", View::Iso), ("top", View::Top), ("front", View::Front), ("side", View::Side)];
        options.view = match self.view {
            Viewpoint::Named(name) => choose("view", &name, &views)?,
            Viewpoint::Angles([azimuth, elevation]) => View::Orbit { azimuth, elevation },
        };
        let axes =
            [("x", Up::X), ("y", Up::Y), ("z", Up::Z), ("-x", Up::MinusX), ("-y", Up::MinusY), ("-z", Up::MinusZ)];
        options.up = self.up.map(|name| choose("up", &name, &axes)).transpose()?;
        (options.size, options.zoom, options.point_size) = (self.size, self.zoom, self.point_size);
        (options.background, options.cutaway) = (self.background, self.cutaway);
        (options.title, options.annotate) = (self.title, self.annotate);
        Ok(options)
    }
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

    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        threads::run(py, 1, 0, || Ok(self.0.save(path)?))
    }
}

#[pyfunction]
pub fn render(py: Python, threads: usize, cloud: Parts, boxes: Option<BoxParts>, options: Options) -> Result<Picture> {
    threads::run(py, threads, usize::MAX, || {
        let boxes = boxes.map(BoxParts::into_boxes).transpose()?;
        Ok(Picture(pcproc::render(&Device::Cpu, &cloud.into_cloud()?, boxes.as_ref(), &options.into_library()?)?))
    })
}
