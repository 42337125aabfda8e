//! `pcproc doctor PATH`, on libraries built by the scripts in `cases/cuda_libraries`.

use std::fs;
use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::support::command::{Run, Scratch, case};
use crate::support::mutation::mutate;

const LIBRARIES: [&str; 5] = ["compressed.so", "mixed.so", "relocatable.so", "suffixes.so", "turing.so"];

fn library(name: &str) -> Vec<u8> {
    fs::read(case("cuda_libraries").join(name)).unwrap()
}

fn with_libraries() -> Scratch {
    let scratch = Scratch::new();
    LIBRARIES.iter().for_each(|name| scratch.write(name, library(name)));
    scratch
}

fn wheel(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn first_fatbin(bytes: &[u8]) -> usize {
    bytes.windows(4).position(|window| window == 0xba55_ed50_u32.to_le_bytes()).unwrap()
}

#[test]
fn lists_what_cuobjdump_lists() {
    let (scratch, listing) = (with_libraries(), String::from_utf8(library("cuobjdump.txt")).unwrap());
    assert_eq!(listing.lines().count(), LIBRARIES.len());
    for (name, expected) in listing.lines().map(|line| line.split_once(' ').unwrap()) {
        let report = scratch.run(&format!("doctor {name} --arch 8.0 --json")).json();
        let mut images: Vec<String> = serde_json::from_value(report["images"].clone()).unwrap();
        images.sort();
        assert_eq!(images.join(" "), expected);
    }
}

#[test]
fn names_the_image_that_runs_or_the_list_to_rebuild_with() {
    let scratch = with_libraries();
    for (name, arch, outcome) in [
        ("turing.so", "7.5", Ok("sm_75")),
        ("turing.so", "7.0", Err("7.0;7.5")),
        ("turing.so", "sm_86", Err("7.5;8.6")),
        ("turing.so", "12.0,7.5,70", Err("7.0;7.5;12.0")),
        ("compressed.so", "5.2", Ok("sm_50")),
        ("compressed.so", "6.1", Err("5.0;6.1;7.0;8.6+PTX")),
        ("compressed.so", "8.0", Err("5.0;7.0;8.0;8.6+PTX")),
        ("compressed.so", "8.9", Ok("sm_86")),
        ("compressed.so", "12.0", Ok("compute_86")),
        ("suffixes.so", "9.0", Ok("sm_90a")),
        ("suffixes.so", "10.3", Ok("sm_100f")),
        ("suffixes.so", "12.0", Ok("sm_120a")),
        ("suffixes.so", "12.1", Err("9.0a+PTX;10.0a+PTX;10.3a+PTX;12.0a;12.1")),
        // A Jetson runs no desktop's cubin, but it does compile PTX.
        ("mixed.so", "8.7", Err("7.0;8.0;8.7;9.0")),
        ("mixed.so", "7.2", Err("7.0;7.2;8.0;9.0")),
        ("compressed.so", "5.3", Err("5.0;5.3;7.0;8.6+PTX")),
        ("compressed.so", "8.7", Ok("compute_86")),
        // No toolkit builds 7.0 and 11.0.
        ("mixed.so", "11.0", Err("8.0;9.0;11.0")),
    ] {
        let run = scratch.run(&format!("doctor {name} --arch {arch} --json")).exits(outcome.is_err().into(), &[]);
        let report = run.json();
        assert_eq!(report["runs"], outcome.is_ok(), "{report}");
        assert_eq!(report["gpus"][0]["image"], json!(outcome.ok()), "{report}");
        assert_eq!(report["torch_cuda_arch_list"], json!(outcome.err()), "{report}");
    }
}

#[test]
fn the_manual_shows_what_it_prints() {
    let command = "doctor turing.so --arch 7.0";
    let run = with_libraries().run(command).exits(1, &[]);
    assert!(include_str!("../docs/gpus.md").contains(&format!("$ pcproc {command}\n{}```", run.stdout)), "{run:?}");
}

#[test]
fn quiet_prints_only_the_failures() {
    let run = with_libraries().run("doctor . --arch 7.0 --quiet").exits(1, &["turing.so", "LIST=\"7.0;7.5\""]);
    assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 3));
}

#[test]
fn warns_of_source_files_built_for_other_gpus() {
    let scratch = with_libraries();
    let warnings =
        |arch| scratch.run(&format!("doctor mixed.so --json --arch {arch}")).succeeds().json()["warnings"].take();
    assert!(warnings("7.0")[0].as_str().unwrap().starts_with("1 of its 2 source files have no code for 7.0"));
    assert_eq!(warnings("8.0"), json!([]));
}

#[test]
fn searches_folders_and_wheels_and_goes_on_past_damage() {
    let scratch = Scratch::new();
    scratch.write("site/a/cut.so", &library("turing.so")[..3000]);
    scratch.write("site/b/_ext.so.1", library("compressed.so"));
    scratch.write("site/b/__init__.py", "import _ext");
    scratch.write("site/c.whl", wheel(&[("ops/x.py", Vec::new()), ("ops/_C.so", library("turing.so"))]));
    #[cfg(unix)]
    for (link, target) in [("site/b/alias.so", "_ext.so.1"), ("site/b/loop", ".."), ("site/b/broken", "gone")] {
        std::os::unix::fs::symlink(target, scratch.path(link)).unwrap();
    }
    let run = scratch.run("doctor site --arch 7.5 --json").exits(1, &[]);
    assert_eq!(run.column("input"), json!(["site/a/cut.so", "site/b/_ext.so.1", "site/c.whl/ops/_C.so"]));
    assert_eq!(run.column("status"), json!(["failed", "ok", "ok"]));
    assert_eq!(run.column("runs"), json!([null, true, true]));
}

#[test]
fn refuses_what_it_cannot_judge() {
    let scratch = with_libraries();
    scratch.write("empty/notes.txt", "");
    scratch.write("bad.whl", "not a zip file");
    fs::copy(crate::support::command::binary(), scratch.path("plain")).unwrap();
    for (arguments, status, words) in [
        ("empty --arch 7.0", 1, "empty: holds no compiled CUDA code"),
        ("plain --arch 7.0", 1, "plain: holds no compiled CUDA code"),
        ("absent.so --arch 7.0", 1, "absent.so: cannot be read"),
        ("bad.whl --arch 7.0", 1, "bad.whl: is damaged"),
        ("turing.so --arch 12", 2, "not a compute capability"),
        ("turing.so --arch 7.55", 2, "not a compute capability"),
        ("--arch 7.0", 2, "<PATH>"),
    ] {
        scratch.run(&format!("doctor {arguments}")).exits(status, &[words]);
    }
}

#[test]
fn a_wrong_size_is_damage() {
    let (scratch, original) = (Scratch::new(), library("turing.so"));
    let start = first_fatbin(&original);
    let (magic, fatbin_header, body, entry_header, image, capability) = (0, 6, 8, 20, 24, 44);
    let fields = [(magic, 4), (fatbin_header, 2), (body, 8), (entry_header, 4), (image, 8), (capability, 4)];
    for ((offset, width), byte) in fields.into_iter().flat_map(|field| [(field, 0), (field, 0xff)]) {
        let mut bytes = original.clone();
        bytes[start + offset..][..width].fill(byte);
        scratch.write("damaged.so", bytes);
        scratch.run("doctor damaged.so --arch 7.5").exits(1, &["damaged.so: is damaged"]);
    }
}

#[test]
fn mutated_libraries_never_panic() {
    let (scratch, mixed) = (Scratch::new(), library("mixed.so"));
    let mut originals = LIBRARIES.map(library).to_vec();
    // On its own, a fat binary has its headers where most of the damage falls.
    let bare = &mixed[first_fatbin(&mixed)..];
    originals.push(bare[..16 + bytemuck::pod_read_unaligned::<u64>(&bare[8..16]) as usize].to_vec());
    originals.extend(["cuda13.cubin", "cuda13-runtime.so"].map(library));
    originals.push(wheel(&[("ops/_C.so", library("suffixes.so"))]));
    mutate(&originals, 3000, |bytes| {
        let name = if bytes.starts_with(b"PK") { "mutated.whl" } else { "mutated.so" };
        scratch.write(name, bytes);
        for (_, library) in pcproc::internal::find_libraries(&scratch.path(name)) {
            match library {
                Ok(library) => assert!(!library.images().is_empty()),
                Err(error) => assert!(error.path().unwrap().starts_with(scratch.path(name)), "{error}"),
            }
        }
        // Some file systems flush a file that is written over, which is far slower than making a new one.
        fs::remove_file(scratch.path(name)).unwrap();
    });
}

#[test]
#[cfg(target_os = "linux")]
fn checks_against_the_gpus_of_this_machine() {
    let scratch = with_libraries();
    let on = |gpus, driver, arguments: &str| {
        let mut command = scratch.simulated(&format!("doctor --json {arguments}"));
        Run::of(command.env("SIM_GPUS", gpus).env("SIM_DRIVER", driver))
    };
    assert_eq!(on("7.5", "12000", "turing.so").succeeds().json()["runs"], true);
    assert_eq!(on("7.5,7.0,7.0", "12000", "turing.so").exits(1, &[]).json()["torch_cuda_arch_list"], "7.0;7.5");
    assert_eq!(on("7.0,7.5", "12000", "turing.so --device cuda:1").succeeds().json()["runs"], true);

    // CUDA 12.9 wrote this PTX.
    assert_eq!(on("9.0", "12090", "compressed.so").succeeds().json()["gpus"][0]["image"], "compute_86");
    let report = on("9.0", "12080", "compressed.so").exits(1, &[]).json();
    assert!(report["error"].as_str().unwrap().contains("compute_86 needs CUDA 12.9"), "{report}");

    let report = on("", "12000", "turing.so").succeeds().json();
    assert_eq!((&report["images"], &report["runs"]), (&json!(["sm_75"]), &Value::Null));
    on("", "12000", "turing.so --device cuda").exits(3, &["sees no GPU"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_driver_too_old_for_the_toolkit_or_the_compression_does_not_run_it() {
    let scratch = Scratch::new();
    for (name, gpu, too_old, enough, need) in [
        ("cuda13-header.so", "8.0", "12020", "13000", "CUDA 13.0 for its toolkit"),
        ("cuda13-note.so", "12.0", "12080", "13000", "CUDA 13.0 for its toolkit"),
        ("cuda13-runtime.so", "12.0", "12090", "13000", "CUDA 13.0 for its toolkit"),
        ("cuda13.cubin", "9.0", "12090", "13000", "CUDA 13.0 for its toolkit"),
        ("turing.so", "7.5", "11080", "12000", "CUDA 12.0 for its toolkit"),
        ("suffixes.so", "9.0", "12030", "12040", "CUDA 12.4 for its compression"),
    ] {
        scratch.write(name, library(name));
        let on = |driver| {
            Run::of(scratch.simulated(&format!("doctor {name}")).env("SIM_GPUS", gpu).env("SIM_DRIVER", driver))
        };
        let said = on(too_old).exits(1, &[]).stdout;
        assert!(said.contains(need) && said.contains("what to do: install a driver for CUDA"), "{said}");
        on(enough).succeeds();
    }
    let from_afar = scratch.run("doctor cuda13-header.so --arch 8.0").succeeds().stdout;
    assert!(from_afar.contains("given a driver for CUDA 13.0 or later"), "{from_afar}");
}

#[test]
fn the_advice_names_a_toolkit_that_builds_its_list() {
    let scratch = with_libraries();
    scratch.write("pointnet2_ops/_ext.so", library("turing.so"));
    for (arguments, advice) in [
        ("mixed.so --arch 12.0", "\"7.0;8.0;9.0;12.0\", and CUDA 12.8 or later but older than 13\n"),
        ("turing.so --arch 12.1", "\"7.5;12.1\", and CUDA 12.9 or later\n"),
        ("turing.so --arch 8.0", "\"7.5;8.0\"\n"),
        ("mixed.so --arch 7.0,11.0", "\"7.0;11.0\", but one entry at a time"),
        ("pointnet2_ops --arch 8.0", "overwrites that variable, so put the list in its setup.py"),
    ] {
        let said = scratch.run(&format!("doctor {arguments}")).exits(1, &[]).stdout;
        assert!(said.contains(advice), "{said}");
    }
}

#[test]
fn a_library_with_a_stand_in_gets_its_command_if_it_does_not_run() {
    let scratch = Scratch::new();
    for (path, module) in [
        ("env/site-packages/pointnet2_ops/_ext.cpython-311-x86_64-linux-gnu.so", Some("pointnet2_ops")),
        ("env/site-packages/chamfer.cpython-38-x86_64-linux-gnu.so", Some("chamfer")),
        ("knn_cuda/csrc/_ext/knn/knn.so", Some("knn_cuda")),
        ("votenet/build/pointnet2/_ext.so", Some("pointnet2._ext")),
        ("other/_ext.so", None),
        ("chamfer/my_chamfer.so", None),
        ("knn_cuda/env/site-packages/spconv/core.so", None),
    ] {
        scratch.write(path, library("turing.so"));
        let said = scratch.run(&format!("doctor {path} --arch 9.0")).exits(1, &[]).stdout;
        assert_eq!(said.contains("python -m pcproc.compat SCRIPT"), module.is_some(), "{said}");
        assert!(said.contains("rebuild it with"), "{said}");
        let runs = scratch.run(&format!("doctor {path} --arch 7.5 --json")).succeeds();
        assert_eq!(runs.json()["stand_in"], json!(module));
        assert!(!runs.stdout.contains("pcproc.compat"));
    }
}

#[test]
fn a_bare_cubin_is_judged_unless_it_lies_beside_a_library() {
    let scratch = Scratch::new();
    let mut ours = zip::ZipArchive::new(fs::File::open("kernels/images/crop.zip").unwrap()).unwrap();
    scratch.write(
        "kernels/a.cubin",
        std::io::Read::bytes(std::io::BufReader::new(ours.by_name("sm_86").unwrap())).flatten().collect::<Vec<_>>(),
    );
    scratch.write("kernels/b.cubin", library("cuda13.cubin"));
    let run = scratch.run("doctor kernels --arch 8.9 --json").exits(1, &[]);
    assert_eq!((run.column("images"), run.column("runs")), (json!([["sm_86"], ["sm_90a"]]), json!([true, false])));
    scratch.write("kernels/c.so", library("mixed.so"));
    assert_eq!(scratch.run("doctor kernels --arch 8.9 --json").succeeds().json()["input"], "kernels/c.so");
    scratch.write("cut.cubin", &library("cuda13.cubin")[..999]);
    scratch.run("doctor cut.cubin --arch 9.0").exits(1, &["is damaged"]);
}
