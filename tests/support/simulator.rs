//! Builds the simulated driver in `driver/`, and the kernels for it, with the host's C++ compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use sha2::{Digest, Sha256};

const ARCHITECTURES: [u32; 10] = [50, 60, 70, 72, 75, 80, 86, 87, 89, 90];
const FLAGS: [&str; 5] = ["-std=gnu++17", "-O1", "-fPIC", "-fno-strict-aliasing", "-ffp-contract=off"];
/// An overrun of a shared array is otherwise silent, and x86 does not saturate casts as a GPU does.
const CHECKS: [&str; 2] = ["-fsanitize=bounds,float-cast-overflow", "-fsanitize-undefined-trap-on-error"];

/// The folder that holds the simulated `libcuda.so.1`. Put it on a command's `LD_LIBRARY_PATH`.
/// `driver/driver.cpp` lists the variables that steer it.
pub fn folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        fs::create_dir_all(cache()).unwrap();
        // Test runners may start several processes at once.
        let lock = fs::File::create(cache().join("lock")).unwrap();
        lock.lock().unwrap();
        let folder = cache().join(hash(text_of("kernels") + &driver_text()));
        if !folder.join("complete").exists() {
            build(&folder);
            fs::write(folder.join("complete"), "").unwrap();
        }
        folder
    })
}

/// The kernel files, such as `kernels/fps.cu`.
pub fn kernel_files() -> Vec<PathBuf> {
    files("kernels").into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "cu")).collect()
}

pub fn hash(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn build(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    let driver = folder.join("libcuda.so.1");
    let parts = ["driver", "threads"].map(|name| object(&format!("#include \"{name}.cpp\""), &[]));
    run(compiler()
        .args(["-shared", "-Wl,-z,defs,-soname,libcuda.so.1", "-o"])
        .arg(&driver)
        .args(parts)
        .args(["-ldl", "-pthread"]));
    for architecture in ARCHITECTURES {
        let modules = kernel_files().into_iter().map(|file| object(&host_source(&file, architecture), &CHECKS));
        let library = folder.join(format!("kernels_{architecture}.so"));
        run(compiler().args(["-shared", "-Wl,-z,defs", "-o"]).arg(library).args(modules).arg(&driver));
    }
}

/// A kernel file as one architecture sees it, in a namespace of its own, with each kernel exported.
fn host_source(file: &Path, architecture: u32) -> String {
    let defines = ["-DSIMULATED".into(), format!("-D__CUDA_ARCH__={architecture}0")];
    let source = run(compiler().args(["-E", "-P", "-x", "c++"]).args(defines).arg(file));
    let exports = source.split("__launch_bounds__(").skip(1).map(|declaration| {
        let (bounds, rest) = declaration.split_once(')').unwrap();
        format!("EXPORT_KERNEL({}, {bounds})\n", rest.split_once('(').unwrap().0.trim())
    });
    // Architectures with the same instructions and source share one object.
    let level = [80, 70, 50].into_iter().find(|&level| level <= architecture).unwrap();
    let (name, exports) = (file.file_stem().unwrap().display(), exports.collect::<String>());
    format!("#define __CUDA_ARCH__ {level}0\n#include \"device.h\"\nnamespace {name}_cu {{\n{source}{exports}}}\n")
}

/// Compiles `source`, unless an object of the same text is cached.
fn object(source: &str, flags: &[&str]) -> PathBuf {
    let object = cache().join(hash(driver_text() + source)).with_extension("o");
    if !object.exists() {
        let (file, unfinished) = (object.with_extension("cpp"), object.with_extension("part"));
        fs::write(&file, source).unwrap();
        run(compiler()
            .args(flags)
            .arg("-I")
            .arg(root().join("tests/support/driver"))
            .arg("-c")
            .arg(file)
            .arg("-o")
            .arg(&unfinished));
        fs::rename(unfinished, &object).unwrap();
    }
    object
}

fn compiler() -> Command {
    let mut command = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
    command.args(FLAGS);
    command
}

fn run(command: &mut Command) -> String {
    let output = command.output().expect("the simulated driver needs a C++ compiler: install g++, or set CXX");
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn driver_text() -> String {
    text_of("tests/support/driver") + include_str!("simulator.rs")
}

fn text_of(folder: &str) -> String {
    files(folder).iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn files(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join(folder)).unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    files.sort();
    files
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("simulator")
}
