// CUB's block algorithms, given the block's size at compile time, in the loop of collectives.py.
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

template <class Step> __device__ void repeat(float* out, const float* x, int rounds, Step step) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  float value = x[i], total = 0;
  for (int round = 0; round < rounds; round++) total += step(value + round);
  out[i] = total;
}

extern "C" __global__ void reduce(float* out, const float* x, int rounds) {
  using Block = cub::BlockReduce<float, THREADS>;
  __shared__ Block::TempStorage storage;
  __shared__ float result;
  repeat(out, x, rounds, [&](float value) {
    float sum = Block(storage).Sum(value);
    if (threadIdx.x == 0) result = sum;  // CUB gives it to the first thread alone.
    __syncthreads();
    return result;
  });
}

extern "C" __global__ void scan(float* out, const float* x, int rounds) {
  using Block = cub::BlockScan<float, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Block::TempStorage storage;
  repeat(out, x, rounds, [&](float value) {
    Block(storage).InclusiveSum(value, value);
    __syncthreads();
    return value;
  });
}

extern "C" __global__ void radix_sort(float* out, const float* x, int rounds) {
  using Block = cub::BlockRadixSort<float, THREADS, 1>;
  __shared__ Block::TempStorage storage;
  repeat(out, x, rounds, [&](float value) {
    float keys[1] = {value};
    Block(storage).Sort(keys);
    __syncthreads();
    return keys[0];
  });
}

extern "C" __global__ void merge_sort(float* out, const float* x, int rounds) {
  using Block = cub::BlockMergeSort<float, THREADS, 1>;
  __shared__ Block::TempStorage storage;
  repeat(out, x, rounds, [&](float value) {
    float keys[1] = {value};
    Block(storage).Sort(keys, [](float a, float b) { return a < b; });
    __syncthreads();
    return keys[0];
  });
}
