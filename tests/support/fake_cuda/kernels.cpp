// Libraries and kernels. Parameters are read from the cubin; a launch runs nothing.
#include <elf.h>

#include <cstring>

#include "fake.h"

struct Kernel {
  int major;
  std::map<int, std::pair<size_t, size_t>> parameters;
  std::map<int, int> attributes[DEVICES];
};
struct Library {
  std::map<std::string, Kernel> kernels;
  std::map<std::string, std::vector<char>> variables;
};
static auto& libraries = *new std::map<CUlibrary, Library>;

// A kernel's .nv.info section is a list of (format, attribute, size or value, payload).
static void read_parameters(const uint8_t* at, const uint8_t* end, Kernel& kernel) {
  for (; at < end; at += 4 + (at[0] == 4 ? *(const uint16_t*)(at + 2) : 0))
    if (at[1] == 0x17)
      kernel.parameters[*(const uint16_t*)(at + 8)] = {*(const uint16_t*)(at + 10),
                                                       *(const uint32_t*)(at + 12) >> 18};
}

// Each variable starts as zeros.
static void read_variables(const uint8_t* image, const Elf64_Shdr& table, const char* names, Library& library) {
  auto symbols = (const Elf64_Sym*)(image + table.sh_offset);
  for (auto symbol = symbols; symbol < symbols + table.sh_size / sizeof *symbol; ++symbol)
    if (symbol->st_size && ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
      library.variables[names + symbol->st_name].resize(symbol->st_size);
}

FAKE(cuLibraryLoadData, (CUlibrary* library, const uint8_t* image)) {
  auto header = (const Elf64_Ehdr*)image;
  if (memcmp(image, ELFMAG, SELFMAG)) return CUDA_ERROR_INVALID_IMAGE;
  auto sections = (const Elf64_Shdr*)(image + header->e_shoff);
  Library& loaded = libraries[*library = CUlibrary(make("library"))];
  for (auto section = sections; section < sections + header->e_shnum; ++section) {
    std::string name = (const char*)image + sections[header->e_shstrndx].sh_offset + section->sh_name;
    if (section->sh_type == SHT_SYMTAB)
      read_variables(image, *section, (const char*)image + sections[section->sh_link].sh_offset, loaded);
    if (name.rfind(".nv.info.", 0)) continue;
    Kernel& kernel = loaded.kernels[name.substr(9)];
    bool has_cuda_12_layout = header->e_ident[EI_ABIVERSION] < 8;
    kernel.major = (header->e_flags >> (has_cuda_12_layout ? 0 : 8) & 0xff) / 10;
    read_parameters(image + section->sh_offset, image + section->sh_offset + section->sh_size, kernel);
    for (auto& attributes : kernel.attributes)
      attributes = {{CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
                    {CU_FUNC_ATTRIBUTE_BINARY_VERSION, kernel.major * 10},
                    {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 49152},
                    {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1}};
  }
  return OK;
}
RELEASE(cuLibraryUnload, (CUlibrary library)) { return libraries.erase(library), drop(library, "library"); }
FAKE(cuLibraryGetKernel, (Kernel** kernel, CUlibrary library, const char* name)) {
  find(library, "library");
  if (!libraries[library].kernels.count(name)) return CUDA_ERROR_NOT_FOUND;
  return *kernel = &libraries[library].kernels[name], OK;
}
FAKE(cuLibraryGetGlobal, (void** address, size_t* size, CUlibrary library, const char* name)) {
  find(library, "library");
  if (!libraries[library].variables.count(name)) return CUDA_ERROR_NOT_FOUND;
  auto& variable = libraries[library].variables[name];
  return *address = variable.data(), *size = variable.size(), OK;
}
FAKE(cuLibraryGetModule, (void** module, CUlibrary library)) { return find(library, "library"), *module = library, OK; }
FAKE(cuKernelGetParamInfo, (Kernel* kernel, size_t index, size_t* offset, size_t* size)) {
  if (!current()) return CUDA_ERROR_INVALID_CONTEXT;
  if (!kernel->parameters.count(index)) return CUDA_ERROR_INVALID_VALUE;
  return std::tie(*offset, *size) = kernel->parameters[index], OK;
}
FAKE(cuKernelGetAttribute, (int* value, int attribute, Kernel* kernel, int device)) {
  if (kernel->major != 9 - device) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  return *value = kernel->attributes[device][attribute], OK;
}
FAKE(cuKernelSetAttribute, (int attribute, int value, Kernel* kernel, int device)) {
  return kernel->attributes[device][attribute] = value, OK;
}
FAKE(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks, Kernel*, int threads)) {
  return *blocks = 1024 / threads, OK;
}
FAKE(cuOccupancyAvailableDynamicSMemPerBlock, (size_t* bytes, Kernel*, int blocks)) { return *bytes = 49152 / blocks, OK; }
FAKE(cuOccupancyMaxActiveClusters, (int* clusters)) { return *clusters = 8, OK; }
FAKE(cuOccupancyMaxPotentialClusterSize, (int* blocks)) { return *blocks = 8, OK; }
FAKE(cuOccupancyMaxPotentialBlockSize, (int* grid, int* block)) { return *grid = *block = 1024, OK; }
static std::string last_launch;
// Words in hexadecimal: the kernel, its grid, block, shared memory and cluster, and then each parameter.
static void note_launch(const CUlaunchConfig* config, Kernel* kernel, void** parameters) {
  auto add = [](const void* data, size_t size) {
    for (size_t i = 0; i < size; i++)
      for (int shift : {4, 0}) last_launch += "0123456789abcdef"[((const unsigned char*)data)[i] >> shift & 15];
    last_launch += ' ';
  };
  unsigned shape[10] = {};
  memcpy(shape, config, 7 * sizeof(unsigned));
  for (unsigned i = 0; i < config->numAttrs; i++)
    if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) memcpy(shape + 7, &config->attrs[i].value, 12);
  last_launch.clear(), add(&kernel, sizeof kernel), add(shape, sizeof shape);
  for (size_t i = 0; i < kernel->parameters.size(); i++) add(parameters[i], kernel->parameters[i].second);
}
static bool notes_launches;
extern "C" void fake_note_launches() { notes_launches = true; }
extern "C" const char* fake_last_launch() { return last_launch.c_str(); }

FAKE(cuLaunchKernelEx, (const CUlaunchConfig* config, Kernel* kernel, void** parameters)) {
  if (notes_launches) note_launch(config, kernel, parameters);
  int device = device_of(context_of(config->hStream));
  if (kernel->major != 9 - device) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  int limit = kernel->attributes[device][CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
  if (int(config->sharedMemBytes) > limit) return CUDA_ERROR_INVALID_VALUE;
  CUgraphNodeParams node{CU_GRAPH_NODE_TYPE_KERNEL};
  memcpy(&node.kernel.gridDimX, config, 7 * sizeof(unsigned));  // The grid, the block and shared memory.
  node.kernel.kern = CUkernel(kernel);
  return captured(config->hStream, node), OK;
}
