//! Damaged cloud files give a cloud or an error, and never a panic, a hang or a runaway allocation.

use pcproc::{Cloud, Field};

use crate::support::files::*;
use crate::support::mutation::mutate;

/// Damages `more` and what we write under `name`.
fn survives_damage(name: &str, more: &[Vec<u8>], rounds: usize) {
    let modern = line_with(
        30,
        ["nir", "red", "green", "blue", "gps_time"].map(|name| Field::new(name, Vec::from_iter(0..30u16))).into(),
    );
    let clouds = [scan(12), line_with(200, Vec::new()), modern];
    let outputs = OUTPUTS.into_iter().filter(|output| output.0 == name);
    let ours = outputs.flat_map(|(_, encoding)| clouds.iter().map(move |cloud| encode(cloud, name, encoding).0));
    let originals: Vec<_> = ours.chain(more.iter().cloned()).collect();
    originals.iter().for_each(|bytes| _ = decode(name, bytes).unwrap());
    mutate(&originals, rounds, |bytes| match decode(name, bytes) {
        Ok(loaded) => assert_usable(&loaded.cloud, name, bytes.len()),
        Err(error) => assert_eq!(error.path(), Some(name.as_ref())),
    });
}

fn assert_usable(cloud: &Cloud, name: &str, file_size: usize) {
    assert!(cloud.colors().is_none_or(|colors| colors.len() == cloud.len()));
    // Odd names and numbers must not trip the writers either. They are slower, so they get a share.
    if file_size.is_multiple_of(16) {
        let (other, encoding) = OUTPUTS[file_size / 16 % OUTPUTS.len()];
        encode(cloud, other, encoding);
        encode(cloud, name, encoding);
    }
}

#[test]
fn mutated_ply() {
    let header = "1.0\ncomment a mesh\nelement face 1\nproperty list uchar uchar v\nelement vertex 2\nproperty uchar x\n\
        property uchar y\nproperty int16 z\nelement edge 1\nproperty list int uchar v\nend_header\n";
    let ascii = format!("ply\nformat ascii {header}3 0 1 1\n1 2 3\n4 5 6\n2 0 1\n");
    let binary = format!("ply\nformat binary_big_endian {header}\x03abcdefghijk\0\0\0\x02ab");
    survives_damage("a.ply", &[utf16(&ascii, u16::to_le_bytes), ascii.into(), binary.into()], 3000);
}

#[test]
fn mutated_pcd() {
    let header =
        "VERSION .7\nFIELDS x _ y z rgb\nSIZE 1 1 1 1 4\nTYPE U U U U F\nCOUNT 1 2 1 1 1\nWIDTH 1\nHEIGHT 2\nDATA";
    let more = [format!("{header} ascii\n1 2 3 1e-40\n4 5 6 255\n"), format!("{header} binary\n123456789123456789")];
    survives_damage("a.pcd", &more.map(Vec::from), 3000);
}

#[test]
fn mutated_las() {
    survives_damage("a.las", &[], 2000);
}

#[test]
fn mutated_laz() {
    survives_damage("a.laz", &[laz_in_uneven_chunks(&line_with(10, Vec::new()))], 400);
}

#[test]
fn mutated_npy() {
    let members = "[('xyz', '>f2', (3,)), ('', '|V2'), ('name', '<U2'), ('time', '<M8[ns]')]";
    survives_damage(
        "a.npy",
        &[npy(members, "False", "(2,)", &[1; 48]), npy("'>i2'", "True", "(4, 3)", &[1; 24])],
        3000,
    );
}

#[test]
fn mutated_bin() {
    survives_damage("a.bin", &[], 1000);
}

#[test]
fn mutated_text() {
    let sheet = "Title\r\nname;X (m);Y (m);Z (m);rgb\r\n\"a;\"\"b\";1.234,5;2;3;255\r\nc;4;;6e1;7\r\n";
    let more = [sheet.into(), utf16(sheet, u16::to_be_bytes), "//X,Y,Z\n1\n1,2,3\n1\n4,5,6 \n".into()];
    survives_damage("a.pts", &more, 2000);
}
