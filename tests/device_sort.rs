//! The GPU's sort and prefix sum, against the standard library.

use pcproc::Device;

use crate::support::devices::{gpu_of, is_slow, on_every_gpu};
use crate::support::random::Random;

on_every_gpu!(sort_is_stable, scan_sums_what_precedes);

fn sort_is_stable(device: &Device) {
    let gpu = gpu_of(device);
    let large = if is_slow(device) { 41_000 } else { 3_000_001 };
    for (len, bits) in [(0, 8), (1, 64), (300, 5), (8192, 64), (12_289, 3), (large, 11)] {
        let mut random = Random(len as u64);
        let keys: Vec<u64> = (0..len).map(|_| random.bits() >> (64 - bits)).collect();
        let mut order: Vec<u32> = (0..len).collect();
        let (sorted, values) = gpu.sort_pairs(gpu.upload(&keys).unwrap(), gpu.upload(&order).unwrap(), bits).unwrap();
        order.sort_by_key(|&index| keys[index as usize]);
        assert!(values.download().unwrap() == order, "{len} keys of {bits} bits");
        assert!(sorted.download().unwrap().into_iter().eq(order.iter().map(|&index| keys[index as usize])));
    }
}

fn scan_sums_what_precedes(device: &Device) {
    let gpu = gpu_of(device);
    for len in [0, 1, 4096, 4097, if is_slow(device) { 150_000 } else { 5_000_000 }] {
        let mut random = Random(len);
        let numbers: Vec<u32> = (0..len).map(|_| random.below(100) as u32).collect();
        let buffer = gpu.upload(&numbers).unwrap();
        gpu.exclusive_scan(&buffer).unwrap();
        let sums = numbers.iter().scan(0, |sum, number| Some(std::mem::replace(sum, *sum + number)));
        assert!(buffer.download().unwrap().into_iter().eq(sums), "{len} numbers");
    }
}
