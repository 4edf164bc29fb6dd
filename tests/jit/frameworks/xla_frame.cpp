// Calls a handler as XLA does for a GPU, with frames that are laid out by jaxlib's own header.
#include <cstring>
#include <string>

#include "xla/ffi/api/c_api.h"

static std::string message;

static XLA_FFI_Error* new_error(XLA_FFI_Error_Create_Args* args) {
  bool is_whole = args->struct_size >= XLA_FFI_Error_Create_Args_STRUCT_SIZE;
  message = is_whole && args->errc == XLA_FFI_Error_Code_UNKNOWN ? args->message : "malformed";
  return reinterpret_cast<XLA_FFI_Error*>(&message);
}

static XLA_FFI_Error* get_stream(XLA_FFI_Stream_Get_Args* args) {
  if (args->struct_size >= XLA_FFI_Stream_Get_Args_STRUCT_SIZE) args->stream = args->ctx;
  return nullptr;
}

// One operand and one result, each of `size` float32. Returns the error's text, or null.
extern "C" const char* call(XLA_FFI_Handler* handler, const char* name, void* stream, void* in,
                            void* out, int64_t size) {
  XLA_FFI_Api api{};
  api.XLA_FFI_Error_Create = new_error;
  api.XLA_FFI_Stream_Get = get_stream;
  XLA_FFI_Buffer operand{}, result{};
  operand.rank = 1, operand.dims = &size, operand.dtype = XLA_FFI_DataType_F32;
  result = operand;
  operand.data = in, result.data = out;
  XLA_FFI_ByteSpan text{name, std::strlen(name)};
  XLA_FFI_AttrType kind = XLA_FFI_AttrType_STRING;
  void *operands[] = {&operand}, *results[] = {&result}, *attributes[] = {&text};
  XLA_FFI_CallFrame frame{};
  frame.api = &api;
  frame.ctx = static_cast<XLA_FFI_ExecutionContext*>(stream);
  frame.stage = XLA_FFI_ExecutionStage_EXECUTE;
  frame.args.size = frame.rets.size = frame.attrs.size = 1;
  frame.args.args = operands, frame.rets.rets = results;
  frame.attrs.types = &kind, frame.attrs.attrs = attributes;
  return handler(&frame) ? message.c_str() : nullptr;
}
