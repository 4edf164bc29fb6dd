// The limit: the same driver calls, made from C. Each function returns nonzero on a failure.
#include <cuda.h>

int launch_many(int count, CUstream stream, CUfunction kernel, unsigned grid, unsigned block,
                CUdeviceptr a, CUdeviceptr b, CUdeviceptr c, int n) {
  int status = 0;
  for (int i = 0; i < count; ++i) {
    void* parameters[] = {&a, &b, &c, &n};
    CUlaunchConfig config = {grid, 1, 1, block, 1, 1, 0, stream, 0, 0};
    status |= cuLaunchKernelEx(&config, kernel, parameters, 0);
  }
  return status;
}

// The same, after the work so far in the legacy default stream, and before its later work.
int launch_ordered(int count, CUevent event, CUstream stream, CUfunction kernel, unsigned grid,
                   unsigned block, CUdeviceptr a, CUdeviceptr b, CUdeviceptr c, int n) {
  int status = 0;
  for (int i = 0; i < count; ++i) {
    status |= cuEventRecord(event, CU_STREAM_LEGACY);
    status |= cuStreamWaitEvent(stream, event, 0);
    status |= launch_many(1, stream, kernel, grid, block, a, b, c, n);
    status |= cuEventRecord(event, stream);
    status |= cuStreamWaitEvent(CU_STREAM_LEGACY, event, 0);
  }
  return status;
}

int create_events(int count) {
  int status = 0;
  for (int i = 0; i < count; ++i) {
    CUevent event;
    status |= cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
    status |= cuEventDestroy(event);
  }
  return status;
}

int allocate_many(int count, CUstream stream, CUmemoryPool pool, size_t size) {
  int status = 0;
  for (int i = 0; i < count; ++i) {
    CUdeviceptr memory;
    status |= cuMemAllocFromPoolAsync(&memory, size, pool, stream);
    status |= cuMemFreeAsync(memory, stream);
  }
  return status;
}
