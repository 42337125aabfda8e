// The least depth at each pixel, for points that the caller has projected.
#include "features.cuh"

__device__ inline u32 bits_of(float value) { return __float_as_uint(value); }
__device__ inline u64 bits_of(double value) { return __double_as_longlong(value); }
__device__ inline float from_bits(u32 bits) { return __uint_as_float(bits); }
__device__ inline double from_bits(u64 bits) { return __longlong_as_double(bits); }

// A depth may be negative, so an integer minimum of its bits will not do.
template <class T> __device__ void lower(T* pixel, T depth) {
    if (depth != depth) return;
    using Bits = decltype(bits_of(depth));
    // Adding 0 makes -0 positive, or the order of arrival would choose between the two.
    Bits wanted = bits_of(depth + 0), expected = ~(Bits)0;
    for (Bits seen; (seen = atomicCAS((Bits*)pixel, expected, wanted)) != expected && depth < from_bits(seen);) expected = seen;
}

// A thread owns a point. On entry every bit of the image is set, which is a NaN.
extern "C" __global__ void __launch_bounds__(256)
z_buffer(Type type, const u32* pixels, const void* depths, u32 count, u32 width, u32 height, void* image) {
    if (thread_id() >= count) return;
    u32 column = pixels[2 * thread_id()], row = pixels[2 * thread_id() + 1];
    if (column >= width || row >= height) return;
    WITH_REAL(type, lower((T*)image + row * width + column, ((const T*)depths)[thread_id()]))
}
