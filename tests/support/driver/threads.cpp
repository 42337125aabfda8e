// Runs each CUDA thread as a fiber. A fiber runs until it waits, so the order of fibers decides what a missing barrier
// does; that order alternates from block to block and launch to launch.
#include "threads.h"

#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

__thread Dim threadIdx, blockIdx, blockDim, gridDim;
alignas(16) __thread unsigned char dynamic_shared[MAX_DYNAMIC_SHARED];

constexpr size_t STACK = (64 << 10) + 192;  // The odd size spreads the stacks over the cache's sets.

#ifdef __x86_64__
// Seven times as fast as swapcontext, which makes a system call.
struct Context {
    void** stack_pointer;
};
extern "C" void switch_context(Context* from, Context* to);
asm(R"(.text
switch_context:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi); mov (%rsi), %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret)");
static void make_context(Context& context, char* stack, void (*entry)()) {
    context.stack_pointer = (void**)(stack + STACK) - 8;
    context.stack_pointer[6] = (void*)entry;
}
#else
#include <ucontext.h>
using Context = ucontext_t;
static void switch_context(Context* from, Context* to) { swapcontext(from, to); }
static void make_context(Context& context, char* stack, void (*entry)()) {
    getcontext(&context);
    context.uc_stack = {stack, 0, STACK};
    makecontext(&context, entry, 0);
}
#endif

namespace {

struct Fiber {
    Context context;
    unsigned mask;
    unsigned long long value;
    const Exchange* result;
};

// Each live lane is in exactly one of the four sets.
struct Warp {
    unsigned ready, spinning, exchanging, at_barrier;
    Exchange results[32];  // One per group, under its lowest lane.
    unsigned live() const { return ready | spinning | exchanging | at_barrier; }
};

struct Block {
    const Launch* launch;
    Context scheduler;
    Fiber fibers[1024];
    Warp warps[32];
    int votes, counted_votes;
    char* stacks = (char*)mmap(0, 1024 * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ~Block() { munmap(stacks, 1024 * STACK); }
};

__thread Block* running;

Fiber& suspend(unsigned Warp::*set) {
    Block& block = *running;
    unsigned thread = threadIdx.x;
    if (set) block.warps[thread / 32].*set |= 1u << thread % 32;
    switch_context(&block.fibers[thread].context, &block.scheduler);
    return block.fibers[thread];
}

void fiber_main() {
    running->launch->kernel->run(running->launch->parameters);
    suspend(nullptr);
}

void release_exchanges(Warp& warp, Fiber* lanes) {
    for (unsigned left = warp.exchanging; left;) {
        unsigned first = __builtin_ctz(left), mask = lanes[first].mask, arrived = 0;
        for (unsigned lane = first; lane < 32; lane++) arrived |= (left >> lane & 1 && lanes[lane].mask == mask) << lane;
        left &= ~arrived;
        if (arrived != (mask & warp.live())) continue;
        Exchange& result = warp.results[first];
        result.present = arrived;
        for (unsigned lane = 0; lane < 32; lane++) {
            result.values[lane] = arrived >> lane & 1 ? lanes[lane].value : 0xcdcdcdcdcdcdcdcd;
            if (arrived >> lane & 1) lanes[lane].result = &result;
        }
        warp.exchanging &= ~arrived;
        warp.ready |= arrived;
    }
}

void run_warp(Block& block, unsigned index, bool descending) {
    Warp& warp = block.warps[index];
    warp.ready |= warp.spinning;
    warp.spinning = 0;
    while (warp.ready) {
        while (warp.ready) {
            unsigned lane = descending ? 31 - __builtin_clz(warp.ready) : __builtin_ctz(warp.ready);
            warp.ready &= ~(1u << lane);
            threadIdx = {32 * index + lane, 0, 0};
            switch_context(&block.scheduler, &block.fibers[32 * index + lane].context);
        }
        release_exchanges(warp, block.fibers + 32 * index);
    }
}

const char* run_block(const Launch& launch, unsigned index, bool descending) {
    static thread_local std::vector<Block> storage(1);
    Block& block = *(running = &storage[0]);
    block.launch = &launch;
    block.votes = 0;
    gridDim = launch.grid, blockDim = {launch.threads, 1, 1};
    blockIdx = {index % launch.grid.x, index / launch.grid.x, 0};
    constexpr unsigned GUARD = 256;
    memset(dynamic_shared, 0xcd, launch.shared + GUARD);
    unsigned warps = (launch.threads + 31) / 32;
    for (unsigned w = 0; w < warps; w++) {
        Warp& warp = block.warps[w];
        warp.ready = warp.spinning = warp.exchanging = warp.at_barrier = 0;
    }
    for (unsigned thread = 0; thread < launch.threads; thread++) {
        make_context(block.fibers[thread].context, block.stacks + thread * STACK, fiber_main);
        block.warps[thread / 32].ready |= 1u << thread % 32;
    }
    for (auto last_progress = std::chrono::steady_clock::now();;) {
        unsigned spinning = 0, exchanging = 0, at_barrier = 0;
        for (unsigned i = 0; i < warps; i++) {
            unsigned w = descending ? warps - 1 - i : i;
            run_warp(block, w, descending);
            Warp& warp = block.warps[w];
            spinning |= warp.spinning, exchanging |= warp.exchanging, at_barrier |= warp.at_barrier;
        }
        if (spinning) {
            if (std::chrono::steady_clock::now() - last_progress > std::chrono::seconds(120)) return "a spin never ends";
            // Sleeping, unlike yielding, lets the awaited block run even on a crowded machine.
            if (launch.cooperative) std::this_thread::sleep_for(std::chrono::microseconds(20));
            continue;
        }
        if (exchanging) return "deadlock: a lane never reaches a warp collective that names it";
        if (!at_barrier) break;
        for (unsigned w = 0; w < warps; w++) std::swap(block.warps[w].ready, block.warps[w].at_barrier);
        block.counted_votes = block.votes;
        block.votes = 0;
        last_progress = std::chrono::steady_clock::now();
    }
    for (unsigned i = 0; i < GUARD; i++) {
        if (dynamic_shared[launch.shared + i] != 0xcd) return "a write past the dynamic shared memory";
    }
    return nullptr;
}

}  // namespace

const Exchange& sim_exchange(unsigned mask, unsigned long long value) {
    Fiber& fiber = running->fibers[threadIdx.x];
    fiber.mask = mask, fiber.value = value;
    return *suspend(&Warp::exchanging).result;
}

int sim_block_barrier(bool predicate) {
    running->votes += predicate;
    suspend(&Warp::at_barrier);
    return running->counted_votes;
}

void spin_pause() { suspend(&Warp::spinning); }

const char* sim_run(const Launch& launch) {
    static std::atomic<unsigned> launches;
    unsigned blocks = launch.grid.x * launch.grid.y, parity = launches++;
    std::atomic<const char*> fault{nullptr};
    auto run = [&](unsigned block) {
        if (const char* found = run_block(launch, block, (block + parity) % 2)) fault = found;
    };
    std::vector<std::thread> threads;
    for (unsigned block = 0; block < blocks && !fault; block++) {
        if (launch.cooperative && block + 1 < blocks) threads.emplace_back(run, block);
        else run(block);
    }
    for (std::thread& thread : threads) thread.join();
    return fault;
}
