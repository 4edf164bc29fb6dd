// Each block counts into shared memory, then adds its counts to the result.

// Defined in binning.cu, and found by the linker.
extern "C" __device__ int bin_of(float value, float low, float high, int bins);

extern "C" __global__ void histogram(unsigned int* counts, const float* values, size_t size,
                                     float low, float high, int bins) {
  extern __shared__ unsigned int local[];
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) local[bin] = 0;
  __syncthreads();

  size_t step = size_t(gridDim.x) * blockDim.x;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < size; i += step) {
    int bin = bin_of(values[i], low, high, bins);
    if (bin >= 0) atomicAdd(&local[bin], 1);
  }
  __syncthreads();

  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x)
    if (local[bin]) atomicAdd(&counts[bin], local[bin]);
}
