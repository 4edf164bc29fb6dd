// The driver's linker. It compiles nothing: a link gives back the first cubin among its inputs.
#include "fake.h"

static std::string& cubin_of(CUlinkState state) { return details<std::string>(state, "link"); }

FAKE(cuLinkCreate, (unsigned, void*, void*, CUlinkState* state)) {
  return current() ? (*state = CUlinkState(make("link")), OK) : CUDA_ERROR_INVALID_CONTEXT;
}
FAKE(cuLinkAddData, (CUlinkState state, CUjitInputType kind, const char* data, size_t size)) {
  if (cubin_of(state).empty() && kind == CU_JIT_INPUT_CUBIN) cubin_of(state).assign(data, size);
  return OK;
}
FAKE(cuLinkComplete, (CUlinkState state, const char** cubin, size_t* size)) {
  *cubin = cubin_of(state).data();
  return (*size = cubin_of(state).size()) ? OK : CUDA_ERROR_INVALID_PTX;
}
RELEASE(cuLinkDestroy, (CUlinkState state)) { return drop(state, "link"); }
