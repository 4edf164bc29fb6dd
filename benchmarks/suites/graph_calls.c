// A graph of small kernels, captured and replayed from C. Each function returns a CUresult.
#include <cuda.h>

#define CHECK(call)                 \
  do {                              \
    CUresult status = (call);       \
    if (status) return (int)status; \
  } while (0)

static void forget(void* unused) {}

// With `keeps`, the graph holds a user object, as one that keeps its operands alive must.
int capture(int kernels, int keeps, CUstream stream, CUfunction kernel, CUdeviceptr counter,
            CUgraphExec* out) {
  void* parameters[] = {&counter};
  CUgraph graph;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  for (int i = 0; i < kernels; ++i)
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, 0));
  CHECK(cuStreamEndCapture(stream, &graph));
  if (keeps) {
    CUuserObject object;
    CHECK(cuUserObjectCreate(&object, &graph, forget, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CHECK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  }
  CHECK(cuGraphInstantiate(out, graph, 0));
  return cuGraphDestroy(graph);
}

int replay(int count, CUgraphExec graph, CUstream stream) {
  for (int i = 0; i < count; ++i) CHECK(cuGraphLaunch(graph, stream));
  return 0;
}
