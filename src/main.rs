//! The `pcproc` command.

fn main() {
    pcproc::cli::main()
}
