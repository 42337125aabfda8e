//! Relative paths as text that is the same on every machine and loses no byte.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::io::split_name;
use crate::random::scramble;

/// Joins the parts of a relative path with `/`, and writes `\` as `\\` and a byte that is not UTF-8 as `\xNN`.
pub fn encode(path: &Path) -> String {
    let mut name = String::with_capacity(path.as_os_str().len());
    for part in path {
        if !name.is_empty() {
            name.push('/');
        }
        for chunk in part.as_encoded_bytes().utf8_chunks() {
            name.push_str(&chunk.valid().replace('\\', r"\\"));
            for byte in chunk.invalid() {
                let _ = write!(name, r"\x{byte:02x}");
            }
        }
    }
    name
}

/// The bytes that [`encode`] was given.
pub fn bytes(name: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(name.len());
    let mut rest = name;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = escape.strip_prefix('x').and_then(|digits| u8::from_str_radix(digits.get(..2)?, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = if code.is_some() { &escape[3..] } else { escape.strip_prefix('\\').unwrap_or(escape) };
    }
    bytes.extend(rest.bytes());
    bytes
}

/// The path that [`encode`] was given.
pub fn decode(name: &str) -> PathBuf {
    #[cfg(unix)]
    return <OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes(name)).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes(name)).into_owned().into();
}

pub fn without_extension(name: &str) -> &str {
    let extension = split_name(name.as_ref()).1;
    name.strip_suffix(extension).and_then(|rest| rest.strip_suffix('.')).unwrap_or(name)
}

/// A folder's own name, also when it is spelled `.` or `..`.
pub fn folder_name(folder: &Path) -> Option<OsString> {
    let spelled = folder.file_name().map(ToOwned::to_owned);
    spelled.or_else(|| Some(folder.canonicalize().ok()?.file_name()?.to_owned()))
}

/// FNV-1a, then the finalizer of SplitMix64. Shares and journals rest on it, so it must never change.
pub fn hash(bytes: &[u8]) -> u64 {
    let fold = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    scramble(bytes.iter().fold(0xcbf2_9ce4_8422_2325, fold))
}

#[cfg(all(test, unix))]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn every_byte_survives() {
        for original in [&b"a/b.ply"[..], b"caf\xe9/\xff.ply", br"a\xe9\\.ply", "\\é\\xé".as_bytes()] {
            let path = Path::new(OsStr::from_bytes(original));
            assert_eq!(decode(&encode(path)), path);
        }
        assert_eq!(encode(Path::new(OsStr::from_bytes(b"caf\xe9/\\"))), r"caf\xe9/\\");
    }
}
