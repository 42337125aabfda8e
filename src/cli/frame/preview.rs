//! The `--preview` flag.

use clap::Args;

use super::spec::Spec;
use super::task::Task;
use super::view::ViewFlags;
use crate::cli::placement::footprint;
use crate::error::Result;
use crate::render::Picture;
use crate::render::preview::Request;

#[derive(Args)]
pub struct Preview {
    /// Also draw what was done, to <output stem>.png
    #[arg(id = "preview", long)]
    pub wanted: bool,

    #[command(flatten)]
    pub view: ViewFlags,
}

impl Preview {
    /// The tail of the picture's name.
    const TAIL: &str = "png";

    /// If a preview is wanted, writes what `draw` makes with the input's name as its caption.
    pub fn write(&self, task: &mut Task, draw: impl FnOnce(&Request) -> Result<Picture>) -> Result<()> {
        if !self.wanted {
            return Ok(());
        }
        let picture = draw(&self.view.request(&task.name()))?;
        task.write_beside(Self::TAIL, |path| picture.save(path))
    }
}

impl Spec<'_> {
    /// The command also writes a picture, if one is wanted.
    pub fn preview(self, preview: &Preview) -> Self {
        let spec = self.beside(preview.wanted, Preview::TAIL).viewed(preview);
        if preview.wanted { spec.bytes_per_point(footprint::PICTURE, 0) } else { spec }
    }

    /// Like [`Spec::preview`], for a picture whose colors are not numbers.
    pub fn preview_without_color_bar(self, preview: &Preview) -> Self {
        self.preview(preview).ignoring(true, ViewFlags::COLOR_RANGE, "on a preview that has no color bar")
    }

    /// The flags of the view have an effect only if the preview is wanted.
    pub fn viewed(self, preview: &Preview) -> Self {
        let flags = ViewFlags::CAMERA.into_iter().chain([ViewFlags::COLOR_RANGE]).filter(|_| !preview.wanted);
        flags.fold(self, |spec, flag| spec.ignoring(true, flag, "without --preview"))
    }

    /// The picture is not one whose camera can be placed, and `why`.
    pub fn fixed_view(self, why: &str) -> Self {
        ViewFlags::CAMERA.into_iter().fold(self, |spec, flag| spec.ignoring(true, flag, why))
    }
}
