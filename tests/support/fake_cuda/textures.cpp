// Arrays, texture and surface objects, and graphics resources. Each call is written to a journal.
#include <algorithm>
#include <cstring>
#include <sstream>

#include "fake.h"

namespace {
using Shape = CUDA_ARRAY3D_DESCRIPTOR;
struct Mipmap {
  std::vector<CUarray> levels;
};
// A buffer of OpenGL if it has bytes; else an image.
struct GlObject {
  size_t bytes;
  Shape shape;
  unsigned levels;
};
struct Registration {
  GlObject object;
  void* mapped;
};
auto& journal = *new std::ostringstream;
auto& gl_objects = *new std::map<unsigned, GlObject>;

template <class... Values>
void note(const char* name, Values... values) {
  journal << name;
  ((journal << ' ' << values), ...);
  journal << '\n';
}

size_t row_bytes(const Shape& shape) {
  size_t channel = shape.Format == CU_AD_FORMAT_FLOAT  ? 4
                   : shape.Format == CU_AD_FORMAT_HALF ? 2
                                                       : 1 << ((shape.Format - 1) % 7);
  return shape.Width * channel * shape.NumChannels;
}
size_t size_of(const Shape& shape) {
  return row_bytes(shape) * std::max<size_t>(shape.Height, 1) * std::max<size_t>(shape.Depth, 1);
}

CUresult new_array(CUarray* array, const Shape& shape) {
  if (!current()) return CUDA_ERROR_INVALID_CONTEXT;
  if (size_of(shape) > CAPACITY) return CUDA_ERROR_OUT_OF_MEMORY;
  details<Shape>(*array = CUarray(make("array", size_of(shape))), "array") = shape;
  return OK;
}

CUresult new_mipmap(CUmipmappedArray* mipmap, Shape shape, unsigned count) {
  bool has_layers = shape.Flags & CUDA_ARRAY3D_LAYERED;
  std::vector<CUarray> levels;
  while (levels.size() < count) {
    if (CUresult status = new_array(&levels.emplace_back(), shape)) return status;
    if (std::max({shape.Width, shape.Height, has_layers ? 0 : shape.Depth}) == 1) break;
    for (size_t* extent : {&shape.Width, &shape.Height, has_layers ? nullptr : &shape.Depth})
      if (extent && *extent > 1) *extent /= 2;
  }
  details<Mipmap>(*mipmap = CUmipmappedArray(make("mipmap")), "mipmap").levels = levels;
  return OK;
}

CUresult drop_mipmap(const void* mipmap) {
  for (CUarray level : details<Mipmap>(mipmap, "mipmap").levels) drop(level, "array");
  return drop(mipmap, "mipmap");
}

CUresult new_reader(void** reader, const char* kind, const CUDA_RESOURCE_DESC& from) {
  if (!current()) return CUDA_ERROR_INVALID_CONTEXT;
  auto& flat = from.res.linear;
  auto& rows = from.res.pitch2D;
  if (flat.devPtr % 256) return CUDA_ERROR_INVALID_VALUE;
  if (from.resType == CU_RESOURCE_TYPE_ARRAY) find(from.res.array.hArray, "array"), note("array");
  if (from.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) find(from.res.array.hArray, "mipmap"), note("mipmap");
  if (from.resType == CU_RESOURCE_TYPE_LINEAR) note("linear", flat.format, flat.numChannels, flat.sizeInBytes);
  if (from.resType == CU_RESOURCE_TYPE_PITCH2D)
    note("pitch2d", rows.format, rows.numChannels, rows.width, rows.height, rows.pitchInBytes);
  return *reader = make(kind), OK;
}

CUresult drop_reader(const void* reader, const char* kind) {
  if (find(reader, kind).context != current()) return CUDA_ERROR_INVALID_CONTEXT;
  return drop(reader, kind);
}

CUresult register_gl(void** resource, unsigned name, bool is_buffer) {
  if (!current()) return CUDA_ERROR_INVALID_CONTEXT;
  if (gl_objects.empty()) return CUDA_ERROR_INVALID_GRAPHICS_CONTEXT;
  if (!gl_objects.count(name) || bool(gl_objects[name].bytes) != is_buffer) return CUDA_ERROR_INVALID_VALUE;
  details<Registration>(*resource = make("graphics"), "graphics") = {gl_objects[name], nullptr};
  return OK;
}

CUresult unmap(Registration& held) {
  void* mapped = std::exchange(held.mapped, nullptr);
  if (!mapped) return CUDA_ERROR_NOT_MAPPED;
  return held.object.bytes ? drop(mapped, "memory") : drop_mipmap(mapped);
}
}  // namespace

extern "C" const char* fake_take_journal() {
  static std::string text;
  return text = journal.str(), journal.str(""), text.c_str();
}
// With no object, there is no OpenGL context.
extern "C" void fake_gl_buffer(unsigned name, unsigned bytes) { gl_objects[name] = {bytes}; }
extern "C" void fake_gl_image(unsigned name, unsigned width, unsigned height, unsigned depth, int format,
                              unsigned channels, unsigned flags, unsigned levels) {
  gl_objects[name] = {0, {width, height, depth, CUarray_format(format), channels, flags}, levels};
}

FAKE(cuArray3DCreate, (CUarray* array, const Shape* s)) {
  note("cuArray3DCreate", s->Width, s->Height, s->Depth, s->Format, s->NumChannels, s->Flags);
  return new_array(array, *s);
}
FAKE(cuArray3DGetDescriptor, (Shape* shape, CUarray array)) { return *shape = details<Shape>(array, "array"), OK; }
RELEASE(cuArrayDestroy, (CUarray array)) { return drop(array, "array"); }

FAKE(cuMipmappedArrayCreate, (CUmipmappedArray* mipmap, const Shape* s, unsigned levels)) {
  note("cuMipmappedArrayCreate", s->Width, s->Height, s->Depth, s->Format, s->NumChannels, s->Flags, levels);
  return new_mipmap(mipmap, *s, levels);
}
FAKE(cuMipmappedArrayGetLevel, (CUarray* array, CUmipmappedArray mipmap, unsigned level)) {
  auto& levels = details<Mipmap>(mipmap, "mipmap").levels;
  return level < levels.size() ? (*array = levels[level], OK) : CUDA_ERROR_INVALID_VALUE;
}
RELEASE(cuMipmappedArrayDestroy, (CUmipmappedArray mipmap)) { return drop_mipmap(mipmap); }

// Only a whole array, to or from dense memory.
FAKE(cuMemcpy3DAsync, (const CUDA_MEMCPY3D* c, CUstream stream)) {
  note("cuMemcpy3DAsync", c->srcMemoryType, c->srcPitch, c->srcHeight, c->dstMemoryType, c->dstPitch,
       c->dstHeight, c->WidthInBytes, c->Height, c->Depth);
  auto side = [](CUmemorytype type, const void* host, CUdeviceptr device, CUarray array) {
    return type == CU_MEMORYTYPE_ARRAY ? array : type == CU_MEMORYTYPE_HOST ? (void*)host : (void*)device;
  };
  size_t size = c->WidthInBytes * c->Height * c->Depth;
  if (size != find(c->srcArray ? c->srcArray : c->dstArray, "array").size) return CUDA_ERROR_INVALID_VALUE;
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_MEMCPY};
  node.memcpy.copyParams = *c;
  if (!captured(stream, node))
    memmove(side(c->dstMemoryType, c->dstHost, c->dstDevice, c->dstArray),
            side(c->srcMemoryType, c->srcHost, c->srcDevice, c->srcArray), size);
  return usable(stream);
}

FAKE(cuDeviceGetTexture1DLinearMaxWidth, (size_t* most)) { return *most = 1 << 16, OK; }
FAKE(cuTexObjectCreate, (void** texture, const CUDA_RESOURCE_DESC* from, const CUDA_TEXTURE_DESC* t, void*)) {
  note("cuTexObjectCreate", t->addressMode[0], t->addressMode[1], t->addressMode[2], t->filterMode, t->flags,
       t->maxAnisotropy, t->mipmapFilterMode, t->mipmapLevelBias, t->minMipmapLevelClamp, t->maxMipmapLevelClamp,
       t->borderColor[0], t->borderColor[1], t->borderColor[2], t->borderColor[3]);
  return new_reader(texture, "texture", *from);
}
FAKE(cuSurfObjectCreate, (void** surface, const CUDA_RESOURCE_DESC* from)) {
  return note("cuSurfObjectCreate"), new_reader(surface, "surface", *from);
}
RELEASE(cuTexObjectDestroy, (void* texture)) { return drop_reader(texture, "texture"); }
RELEASE(cuSurfObjectDestroy, (void* surface)) { return drop_reader(surface, "surface"); }

FAKE(cuGraphicsGLRegisterBuffer, (void** resource, unsigned name, unsigned flags)) {
  return note("cuGraphicsGLRegisterBuffer", name, flags), register_gl(resource, name, true);
}
FAKE(cuGraphicsGLRegisterImage, (void** resource, unsigned name, unsigned target, unsigned flags)) {
  note("cuGraphicsGLRegisterImage", name, target, flags);
  CUresult status = register_gl(resource, name, false);
  if (!status && flags & CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST)
    details<Registration>(*resource, "graphics").object.shape.Flags |= CUDA_ARRAY3D_SURFACE_LDST;
  return status;
}
RELEASE(cuGraphicsUnregisterResource, (void* resource)) {
  note("cuGraphicsUnregisterResource");
  return unmap(details<Registration>(resource, "graphics")), drop(resource, "graphics");
}
FAKE(cuGraphicsMapResources, (unsigned, void** resource, CUstream stream)) {
  note("cuGraphicsMapResources", stream);
  auto& held = details<Registration>(*resource, "graphics");
  if (held.mapped) return CUDA_ERROR_ALREADY_MAPPED;
  if (CUresult status = usable(stream) ? usable(stream) : spoil_capture(stream)) return status;
  if (held.object.bytes) return allocate(&held.mapped, held.object.bytes, device_of(current()));
  return new_mipmap((CUmipmappedArray*)&held.mapped, held.object.shape, held.object.levels);
}
FAKE(cuGraphicsUnmapResources, (unsigned, void** resource, CUstream stream)) {
  note("cuGraphicsUnmapResources", stream);
  if (CUresult status = usable(stream) ? usable(stream) : spoil_capture(stream)) return status;
  return unmap(details<Registration>(*resource, "graphics"));
}
FAKE(cuGraphicsResourceGetMappedPointer, (void** address, size_t* size, void* resource)) {
  auto& held = details<Registration>(resource, "graphics");
  if (!held.mapped) return CUDA_ERROR_NOT_MAPPED;
  return *address = held.mapped, *size = held.object.bytes, *size ? OK : CUDA_ERROR_NOT_MAPPED_AS_POINTER;
}
FAKE(cuGraphicsSubResourceGetMappedArray, (CUarray* array, void* resource, unsigned layer, unsigned level)) {
  auto& held = details<Registration>(resource, "graphics");
  if (!held.mapped) return CUDA_ERROR_NOT_MAPPED;
  if (held.object.bytes) return CUDA_ERROR_NOT_MAPPED_AS_ARRAY;
  return layer ? CUDA_ERROR_INVALID_VALUE : fake_cuMipmappedArrayGetLevel(array, CUmipmappedArray(held.mapped), level);
}
