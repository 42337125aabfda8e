// Pinhole projection into a z-buffer, and the screen-space occlusion filter. Every formula mirrors src/ops/project bit for bit.
#include "coordinates.cuh"

// An empty pixel while an image is being made. It is above every depth's bits, and a NaN as a float.
constexpr u32 EMPTY = ~0u;

struct Pinhole {
    double pose[3][4], focal[2], center[2];
    u32 width, height;
};

// A thread owns a point. On entry every pixel is EMPTY; each ends as the bits of its least depth.
extern "C" __global__ void __launch_bounds__(256)
project_z_buffer(Coordinates points, u32 count, Pinhole camera, double max_depth, u32* nearest) {
    u32 row = thread_id();
    if (row >= count) return;
    double point[3], in_camera[3];
    points.load(row, point);
    for (int axis = 0; axis < 3; axis++) {
        const double* pose = camera.pose[axis];
        in_camera[axis] = ((pose[0] * point[0] + pose[1] * point[1]) + pose[2] * point[2]) + pose[3];
    }
    float depth = (float)in_camera[2];
    if (!(depth > 0.0f && in_camera[2] < max_depth)) return;
    double u = camera.focal[0] * in_camera[0] / in_camera[2] + camera.center[0];
    double v = camera.focal[1] * in_camera[1] / in_camera[2] + camera.center[1];
    if (!(u >= 0.0 && u < camera.width && v >= 0.0 && v < camera.height)) return;
    atomicMin(&nearest[(u32)v * camera.width + (u32)u], __float_as_uint(depth));
}

// A thread owns a pixel, and makes it 0 if it is empty.
extern "C" __global__ void __launch_bounds__(256)
project_clear_empty(u32* nearest, u32 count) {
    u32 pixel = thread_id();
    if (pixel < count && nearest[pixel] == EMPTY) nearest[pixel] = 0;
}

struct Intrinsics {
    float fx, fy, cx, cy;
};

// A thread owns a pixel, and writes the point that it shows, whose z is not above 0 if it is empty. The intrinsics come
// by value, unless only the device has them.
extern "C" __global__ void __launch_bounds__(256)
project_back(const float* depths, u32 width, u32 height, Intrinsics camera, const Intrinsics* on_device, float4* points) {
    u32 pixel = thread_id();
    if (pixel >= width * height) return;
    if (on_device) camera = *on_device;
    float depth = depths[pixel];
    float x = ((float)(pixel % width) - camera.cx) * depth / camera.fx;
    float y = ((float)(pixel / width) - camera.cy) * depth / camera.fy;
    points[pixel] = make_float4(x, y, depth, 0.0f);
}

// A thread owns a pixel, and writes its depth, or 0 if it is empty or hemmed in by nearer points.
extern "C" __global__ void __launch_bounds__(256)
project_filter(const float4* __restrict__ points, int width, int height, int radius, float threshold, float* depths) {
    int pixel = thread_id();
    if (pixel >= width * height) return;
    float4 p = points[pixel];
    if (!(p.z > 0.0f)) {
        depths[pixel] = 0.0f;
        return;
    }
    float range = sqrtf(length_squared(p.x, p.y, p.z));
    float ex = -p.x / range, ey = -p.y / range, ez = -p.z / range;
    int column = pixel % width, row = pixel / width;
    float upper_left = -1.0f, upper_right = -1.0f, lower_left = -1.0f, lower_right = -1.0f;
    for (int y = max(row - radius, 0); y <= min(row + radius, height - 1); y++) {
        float left = -1.0f, right = -1.0f;
        for (int x = max(column - radius, 0); x <= min(column + radius, width - 1); x++) {
            float4 q = points[y * width + x];
            if (!(q.z > 0.0f) || (x == column && y == row)) continue;
            float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
            float cosine = ((ex * dx + ey * dy) + ez * dz) / sqrtf(length_squared(dx, dy, dz));
            if (x <= column) left = fmaxf(left, cosine);
            if (x >= column) right = fmaxf(right, cosine);
        }
        if (y <= row) upper_left = fmaxf(upper_left, left), upper_right = fmaxf(upper_right, right);
        if (y >= row) lower_left = fmaxf(lower_left, left), lower_right = fmaxf(lower_right, right);
    }
    depths[pixel] = ((upper_left + upper_right) + lower_left) + lower_right >= threshold ? 0.0f : p.z;
}
