// The bin that holds `value`, or -1. As in NumPy, the last bin includes its upper edge.
extern "C" __device__ int bin_of(float value, float low, float high, int bins) {
  if (!(value >= low && value <= high)) return -1;
  return min(int((double(value) - low) / (double(high) - low) * bins), bins - 1);
}
