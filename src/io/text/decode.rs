//! Bytes to text: UTF-8, UTF-16 in either byte order, or the Latin-1 of older Windows programs.

use std::borrow::Cow;

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub fn is_utf16(head: &[u8]) -> bool {
    utf16_order(head).is_some()
}

/// The text of `bytes`, without a byte order mark.
pub fn to_string(bytes: &[u8]) -> Cow<'_, str> {
    if let Some(unit) = utf16_order(bytes) {
        let (pairs, odd) = bytes.as_chunks();
        let units = pairs.iter().map(|&pair| unit(pair)).skip_while(|&unit| unit == 0xfeff);
        let letters = char::decode_utf16(units).map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER));
        // Half a letter at the end means a cut file, which must not pass for a whole one.
        return letters.chain(odd.iter().map(|_| char::REPLACEMENT_CHARACTER)).collect();
    }
    let bytes = without_bom(bytes);
    std::str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect(), Cow::Borrowed)
}

/// How to read a code unit, if `head` has a UTF-16 mark or begins with ASCII in UTF-16.
fn utf16_order(head: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    let pairs: &[[u8; 2]] = head.as_chunks().0;
    let is_ascii = |unit: u16| matches!(unit, 9 | 10 | 13 | 32..127);
    let orders: [fn([u8; 2]) -> u16; 2] = [u16::from_le_bytes, u16::from_be_bytes];
    orders.into_iter().find(|unit| {
        pairs.first().is_some_and(|&first| unit(first) == 0xfeff)
            || (pairs.len() >= 4 && pairs.iter().take(8).all(|&pair| is_ascii(unit(pair))))
    })
}
