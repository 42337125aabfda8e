//! `pcproc completions`.

use clap::Args;
use clap_complete::Shell;

use super::frame::{Exit, console};
use crate::error::Result;

/// Print a script that completes commands and flags in a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  pcproc completions bash > ~/.local/share/bash-completion/completions/pcproc
  pcproc completions zsh > ~/.zfunc/_pcproc
  pcproc completions fish > ~/.config/fish/completions/pcproc.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(&self, mut parser: clap::Command) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut parser, "pcproc", &mut script);
        console::stream(|out| out.write_all(&script)).map(|()| Exit::Done)
    }
}
