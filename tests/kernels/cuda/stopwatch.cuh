// Times work with device events.
#pragma once

#include <algorithm>
#include <vector>

#include "device_array.cuh"

inline cudaDeviceProp device_properties() {
  cudaDeviceProp properties;
  paddle_beam::cuda::check(cudaGetDeviceProperties(&properties, 0));
  return properties;
}

struct Read {
  const float4* vectors;
  int64_t count;
  float* sink;
};

// The floor for any selection: every byte is read once, and nothing is done with it.
static __global__ void read_all(const Read read) {
  constexpr int kInFlight = 4;
  const int64_t first = int64_t{blockIdx.x} * blockDim.x * kInFlight + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    const int64_t at = first + i * blockDim.x;
    const float4 vector = __ldg(read.vectors + (at < read.count ? at : 0));
    sum += vector.x + vector.y + vector.z + vector.w;
  }
  if (sum == 12345.678f) *read.sink = sum;  // Keeps the loads from being optimised away.
}

class Stopwatch {
 public:
  Stopwatch(int repeats, cudaStream_t stream)
      : repeats_(repeats), stream_(stream), filler_(int64_t{32} * device_properties().l2CacheSize) {
    paddle_beam::cuda::check(cudaEventCreate(&start_));
    paddle_beam::cuda::check(cudaEventCreate(&stop_));
  }

  ~Stopwatch() { cudaEventDestroy(start_), cudaEventDestroy(stop_); }

  void read(const void* memory, size_t bytes) const {
    const uintptr_t begin = reinterpret_cast<uintptr_t>(memory), aligned = (begin + 15) / 16 * 16;
    const int64_t count = (begin + bytes - aligned) / 16;
    paddle_beam::cuda::launch(read_all, (count + 1023) / 1024, 256,
                              Read{reinterpret_cast<const float4*>(aligned), count, sink_.data()},
                              stream_);
  }

  // The median, in microseconds. Reading the filler first empties the cache, and keeps the device
  // busy while the host queues `work`, so that Python's and the driver's overheads stay out.
  template <typename Work>
  double time(Work work) const {
    constexpr int kWarmUps = 3;
    std::vector<float> milliseconds(kWarmUps + repeats_);
    for (float& elapsed : milliseconds) {
      read(filler_.data(), filler_.bytes());
      paddle_beam::cuda::check(cudaEventRecord(start_, stream_));
      work();
      paddle_beam::cuda::check(cudaEventRecord(stop_, stream_));
      paddle_beam::cuda::check(cudaStreamSynchronize(stream_));
      paddle_beam::cuda::check(cudaEventElapsedTime(&elapsed, start_, stop_));
    }
    std::sort(milliseconds.begin() + kWarmUps, milliseconds.end());
    return 1000.0 * milliseconds[kWarmUps + repeats_ / 2];
  }

 private:
  int repeats_;
  cudaStream_t stream_;
  DeviceArray<char> filler_;
  DeviceArray<float> sink_{1};
  cudaEvent_t start_, stop_;
};
