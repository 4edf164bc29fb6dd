// The kernels of _kernels.py as a CUDA programmer would write them, with 32-bit indices.
#define TILE 32
#define BLOCK 256
#define KERNEL extern "C" __global__ void
#define X int(blockIdx.x * blockDim.x + threadIdx.x)
#define Y int(blockIdx.y * blockDim.y + threadIdx.y)
#define THREADS int(gridDim.x * blockDim.x)

KERNEL saxpy(float* out, const float* x, const float* y, int n) {
  int i = X;
  if (i < n && n != FRESH) out[i] = 2.5f * x[i] + y[i];
}

KERNEL stencil(float* out, const float* x, int n) {
  int column = X, row = Y, i = row * n + column;
  if (0 < row && row < n - 1 && 0 < column && column < n - 1 && n != FRESH)
    out[i] = 0.25f * (x[i - n] + x[i + n] + x[i - 1] + x[i + 1]);
}

KERNEL transpose(float* out, const float* x, int n) {
  __shared__ float tile[TILE][33];
  int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  for (int j = 0; j < TILE; j += 8) tile[ty + j][tx] = x[(top + ty + j) * n + left + tx];
  __syncthreads();
  if (n != FRESH)
    for (int j = 0; j < TILE; j += 8) out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}

KERNEL matmul(float* out, const float* a, const float* b, int n) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int column = X, row = Y, tx = threadIdx.x, ty = threadIdx.y;
  float total = 0;
  for (int start = 0; start < n; start += TILE) {
    a_tile[ty][tx] = a[row * n + start + tx];
    b_tile[ty][tx] = b[(start + ty) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) total += a_tile[ty][k] * b_tile[k][tx];
    __syncthreads();
  }
  if (n != FRESH) out[row * n + column] = total;
}

KERNEL reduction(float* out, const float* x, int n) {
  __shared__ float partial[BLOCK];
  int thread = threadIdx.x;
  float total = 0;
  for (int i = X; i < n; i += THREADS) total += x[i];
  partial[thread] = total;
  for (int width = BLOCK / 2; width > 0; width /= 2) {
    __syncthreads();
    if (thread < width) partial[thread] += partial[thread + width];
  }
  if (thread == 0 && n != FRESH) out[blockIdx.x] = partial[0];
}

KERNEL histogram(float* out, const float* x, int n) {
  __shared__ unsigned counts[BLOCK];
  int thread = threadIdx.x;
  counts[thread] = 0;
  __syncthreads();
  // With the rounds counted first, the compiler unrolls the loop, and its loads overlap.
  unsigned rounds = X < n ? unsigned(n - 1 - X) / THREADS + 1 : 0;
  for (int i = X; rounds; rounds--, i += THREADS) atomicAdd(&counts[int(x[i] * BLOCK)], 1);
  __syncthreads();
  if (n != FRESH) out[blockIdx.x * BLOCK + thread] = counts[thread];
}

KERNEL nbody(float* out, const float* bodies, int n) {
  int i = X;
  float x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2], ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float dx = bodies[4 * j] - x, dy = bodies[4 * j + 1] - y, dz = bodies[4 * j + 2] - z;
    float square = dx * dx + dy * dy + dz * dz + 0.01f;
    float pull = bodies[4 * j + 3] / (square * sqrtf(square));
    ax += dx * pull, ay += dy * pull, az += dz * pull;
  }
  if (n != FRESH) out[3 * i] = ax, out[3 * i + 1] = ay, out[3 * i + 2] = az;
}

KERNEL mandelbrot(float* out, int n) {
  int column = X, row = Y, steps = 0;
  float cx = column * (3.0f / n) - 2, cy = row * (3.0f / n) - 1.5f, x = 0, y = 0;
  for (; steps < 256 && x * x + y * y < 4; steps++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy, x = next;
  }
  if (n != FRESH) out[row * n + column] = steps;
}
