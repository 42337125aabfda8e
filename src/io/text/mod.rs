//! Text as people and programs save it. Clouds, ASCII PLY and PCD, and box files share these parts.

mod blocks;
mod cloud;
mod columns;
mod declared;
mod dialect;
mod doubt;
pub mod number;
mod preamble;
mod rows;
mod sniff;
mod table;
mod write;

pub(super) use cloud::{narrow, read_cloud, write_cloud};
pub(super) use columns::read_columns;
pub use declared::read_declared;
pub use dialect::{Dialect, Separator, is_filler};
pub use preamble::lines;
pub use table::{Row, Table, filled_lines};
pub use write::{Digits, write_csv, write_rows};
