// What kernels may call: indices, barriers, shuffles, atomics and a few intrinsics.
#pragma once

#include <math.h>

#include <cstdint>
#include <cstring>

#include "fibers.h"

#define __CUDA_ARCH__ 900  // So that the shared rules take the device's logarithm.
#define __global__
#define __device__
#define __host__
#define __launch_bounds__(...)
// Blocks run in turn, so one copy will do. Being thread-local lets `poison_shared_memory` find it.
#define __shared__ static thread_local

struct dim3 {
  unsigned x;
  dim3(unsigned x = 1) : x(x) {}
};

struct alignas(16) float4 {
  float x, y, z, w;
};

struct alignas(16) double2 {
  double x, y;
};

inline dim3 blockIdx, blockDim, gridDim;
#define threadIdx (dim3(emulator::fibers.current()))

namespace emulator {

struct Warp {
  Barrier barrier;
  uint64_t exchange[32];
};

inline Barrier block_barrier;
inline Warp warps[32];
inline int votes;

// "file:line" of a barrier to leave out, so that a test can show that its loss would be noticed.
inline const char* const dropped_barrier = std::getenv("EMULATOR_DROP_BARRIER");

inline bool is_dropped(const char* file, int line) {
  if (!dropped_barrier) return false;
  const char* colon = std::strchr(dropped_barrier, ':');
  return std::atoi(colon + 1) == line &&
         std::strncmp(std::strrchr(file, '/') + 1, dropped_barrier, colon - dropped_barrier) == 0;
}

inline Warp& own_warp() { return warps[fibers.current() / 32]; }

}  // namespace emulator

inline void __syncthreads(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (emulator::is_dropped(file, line)) return;
  emulator::fibers.wait(emulator::block_barrier, blockDim.x, line);
}

inline void __syncwarp(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (emulator::is_dropped(file, line)) return;
  emulator::fibers.wait(emulator::own_warp().barrier, 32, line);
}

inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  emulator::votes = 0;
  emulator::fibers.wait(emulator::block_barrier, blockDim.x, line);
  emulator::votes |= vote;
  emulator::fibers.wait(emulator::block_barrier, blockDim.x, line);
  const int result = emulator::votes;
  emulator::fibers.wait(emulator::block_barrier, blockDim.x, line);
  return result;
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int distance, int line = __builtin_LINE()) {
  if (mask != 0xffffffffu) emulator::fail("only shuffles of a whole warp are emulated");
  emulator::Warp& warp = emulator::own_warp();
  const int lane = threadIdx.x % 32;
  std::memcpy(&warp.exchange[lane], &value, sizeof value);
  emulator::fibers.wait(warp.barrier, 32, line);
  std::memcpy(&value, &warp.exchange[lane ^ distance], sizeof value);
  emulator::fibers.wait(warp.barrier, 32, line);
  return value;
}

inline int atomicAdd(int* address, int value) {
  emulator::fibers.yield();
  return (*address += value) - value;
}

inline int atomicMax(int* address, int value) {
  emulator::fibers.yield();
  const int old = *address;
  *address = std::max(old, value);
  return old;
}

template <typename T>
T __ldg(const T* address) {
  if (reinterpret_cast<uintptr_t>(address) % sizeof(T)) emulator::fail("misaligned load");
  return *address;
}

inline int min(int a, int b) { return a < b ? a : b; }
inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline double __dadd_rn(double a, double b) { return a + b; }
