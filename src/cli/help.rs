//! The first page of help, with the commands grouped by job.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// Each heading, after the command that it comes before.
const JOBS: [(&str, &str); 6] = [
    ("sample", "Sample and group"),
    ("info", "Prepare data"),
    ("iou", "Filter by boxes"),
    ("compare", "Score results"),
    ("render", "Draw"),
    ("demo", "Set up"),
];

/// Clap has one heading for all commands, so the list is part of the template.
pub fn group_commands(parser: Command) -> Command {
    let (heading, literal) = (parser.get_styles().get_header(), parser.get_styles().get_literal());
    let mut page = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for command in parser.get_subcommands() {
        let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
        if let Some((_, job)) = JOBS.iter().find(|(first, _)| *first == name) {
            let _ = writeln!(page, "\n{heading}{job}:{heading:#}");
        }
        let _ = writeln!(page, "  {literal}{name:11}{literal:#}  {about}");
    }
    let _ = write!(page, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    parser.help_template(page)
}
