// The device function that jit_torch_linking.py calls.
extern "C" __device__ float gelu(float x) { return 0.5f * x * (1.0f + erff(x * 0.70710678f)); }
