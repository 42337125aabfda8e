//! Results in host memory that many threads fill, each in an order of its own.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::Pod;

use crate::cloud::NO_ROW;

/// The same memory as words that any thread may store to.
pub fn atomic_words<T: Pod>(numbers: &mut [T]) -> &[AtomicU32] {
    let words: &mut [u32] = bytemuck::cast_slice_mut(numbers);
    // SAFETY: an `AtomicU32` is laid out as a `u32` is, and nothing else can use the words while they are borrowed.
    unsafe { &*(std::ptr::from_mut(words) as *const [AtomicU32]) }
}

/// An array of row numbers to fill, made `from` a slice of `u32`, `i32` or `i64`. None is -1.
#[derive(Clone, Copy, Debug)]
pub struct RowsOut<'a> {
    words: &'a [AtomicU32],
    /// Words per row.
    width: usize,
    packed: bool,
}

macro_rules! rows_from {
    ($($number:ty),*) => {$(
        impl<'a> From<&'a mut [$number]> for RowsOut<'a> {
            fn from(numbers: &'a mut [$number]) -> Self {
                Self { words: atomic_words(numbers), width: size_of::<$number>() / 4, packed: false }
            }
        }
    )*};
}
rows_from!(u32, i32, i64);

impl<'a> RowsOut<'a> {
    /// The same array, with numbers that count from the start of the packed batch, not from that of their own cloud.
    pub fn packed(self) -> Self {
        Self { packed: true, ..self }
    }

    pub(crate) fn len(&self) -> usize {
        self.words.len() / self.width
    }

    /// The array from `place` on.
    pub(crate) fn skip(self, place: usize) -> Self {
        Self { words: &self.words[place * self.width..], ..self }
    }

    /// Its memory, and the words that `rows` rows take there.
    pub(crate) fn words(&self, rows: usize) -> (&'a [AtomicU32], usize) {
        (self.words, rows * self.width)
    }

    /// Stores `rows` from `place` on. They count within a cloud that begins at `start` of its batch.
    #[inline(always)]
    pub(crate) fn store(&self, place: usize, start: usize, rows: impl Iterator<Item = u32>) {
        let start = if self.packed { start as u32 } else { 0 };
        let numbers = rows.map(|row| if row == NO_ROW { row } else { row + start });
        let words = &self.words[place * self.width..];
        if self.width == 1 {
            return numbers.zip(words).for_each(|(number, word)| word.store(number, Relaxed));
        }
        for (number, words) in numbers.zip(words.as_chunks::<2>().0) {
            let halves: [u32; 2] = bytemuck::cast(i64::from(number.cast_signed()));
            words.iter().zip(halves).for_each(|(word, half)| word.store(half, Relaxed));
        }
    }

    /// Like [`RowsOut::store`], with none in the rest of `places`.
    pub(crate) fn store_padded(&self, places: std::ops::Range<usize>, start: usize, rows: &[u32]) {
        self.store(places.start, start, rows.iter().copied().chain(std::iter::repeat(NO_ROW)).take(places.len()));
    }
}
