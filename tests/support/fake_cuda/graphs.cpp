// Graphs, their executable copies, and the user objects that both keep.
#include "graphs.h"

#include <algorithm>
#include <cstdlib>

struct UserObject {
  CUhostFn destroy;
  void* data;
  unsigned references;
};
static UserObject& object_at(CUuserObject object) { return details<UserObject>(object, "user-object"); }

static CUresult release(CUuserObject object) {
  UserObject& held = object_at(object);
  if (--held.references) return OK;
  return held.destroy(held.data), drop(object, "user-object");
}
FAKE(cuUserObjectCreate, (CUuserObject* object, void* data, CUhostFn destroy, unsigned references)) {
  *object = CUuserObject(make("user-object"));
  return object_at(*object) = {destroy, data, references}, OK;
}
FAKE(cuUserObjectRelease, (CUuserObject object)) { return release(object); }
FAKE(cuGraphRetainUserObject, (CUgraph graph, CUuserObject object)) {
  return graph_at(graph).kept.insert(object), ++object_at(object).references, OK;
}
RELEASE(cuGraphReleaseUserObject, (CUgraph graph, CUuserObject object)) {
  return graph_at(graph).kept.extract(object) ? release(object) : CUDA_ERROR_INVALID_VALUE;
}

CUgraph new_graph() { return CUgraph(make("graph")); }

static CUresult destroy_node(CUgraphNode node) {
  for (CUgraph inner : node_at(node).inner) destroy_graph(inner);
  return drop(node, "node");
}
CUresult destroy_graph(CUgraph graph) {
  for (CUgraphNode node : graph_at(graph).nodes) destroy_node(node);
  for (CUuserObject object : graph_at(graph).kept) release(object);
  return drop(graph, "graph");
}

static CUgraphNode find_copy(CUgraph graph, CUgraphNode original) {
  node_at(original);
  for (CUgraphNode node : graph_at(graph).nodes) {
    if (node_at(node).original == original) return node;
    for (CUgraph inner : node_at(node).inner)
      if (CUgraphNode found = find_copy(inner, original)) return found;
  }
  return nullptr;
}

static CUgraph clone(CUgraph graph) {
  CUgraph copy = new_graph();
  for (CUuserObject object : graph_at(graph).kept) fake_cuGraphRetainUserObject(copy, object);
  for (CUgraphNode original : graph_at(graph).nodes) {
    Node& node = node_at(graph_at(copy).nodes.emplace_back(CUgraphNode(make("node")))) = node_at(original);
    node.graph = copy, node.original = original, node.sources = {};
    for (CUgraph& inner : node.inner) inner = clone(inner);
  }
  for (CUgraphNode node : graph_at(copy).nodes)
    for (auto& [source, edge] : node_at(node_at(node).original).sources)
      node_at(node).sources[find_copy(copy, source)] = edge;
  return copy;
}

// No launch ever backs these addresses, so there is never anything to free at one.
static auto& addresses = *new std::set<void*>;
bool is_graph_address(void* address) { return addresses.count(address); }

static void set_params(Node& node, CUgraphNodeParams& params) {
  if (params.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
    params.alloc.dptr = CUdeviceptr(*addresses.insert(calloc(1, params.alloc.bytesize)).first);
  } else if (params.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    for (CUgraph replaced : node.inner) destroy_graph(replaced);
    node.inner = {clone(params.graph.graph)};
  } else if (params.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
    std::generate_n(std::back_inserter(node.inner), params.conditional.size, new_graph);
    params.conditional.phGraph_out = node.inner.data();
  }
  node.params = params;
  if (params.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) node.params.alloc.accessDescCount = 0;
}

CUgraphNode add_node(CUgraph graph, const std::vector<CUgraphNode>& sources, CUgraphNodeParams& params) {
  CUgraphNode handle = graph_at(graph).nodes.emplace_back(CUgraphNode(make("node")));
  Node& node = node_at(handle);
  node.graph = graph;
  for (CUgraphNode source : sources) node_at(source), node.sources[source] = {};
  return set_params(node, params), handle;
}

std::vector<CUgraphNode> targets_of(CUgraphNode node) {
  std::vector<CUgraphNode> targets;
  for (CUgraphNode other : graph_at(node_at(node).graph).nodes)
    if (node_at(other).sources.count(node)) targets.push_back(other);
  return targets;
}

FAKE(cuGraphCreate, (CUgraph* graph)) { return *graph = new_graph(), OK; }
RELEASE(cuGraphDestroy, (CUgraph graph)) { return destroy_graph(graph); }
FAKE(cuGraphDebugDotPrint, (CUgraph graph)) { return graph_at(graph), OK; }
FAKE(cuGraphConditionalHandleCreate, (CUgraphConditionalHandle* condition, CUgraph graph)) {
  static CUgraphConditionalHandle count;
  return graph_at(graph), *condition = ++count, OK;
}

FAKE(cuGraphAddNode, (CUgraphNode* node, CUgraph graph, const CUgraphNode* sources, const CUgraphEdgeData* edges,
                      size_t count, CUgraphNodeParams* params)) {
  *node = add_node(graph, {sources, sources + count}, *params);
  for (size_t i = 0; edges && i < count; ++i) node_at(*node).sources[sources[i]] = edges[i];
  return OK;
}
FAKE(cuGraphDestroyNode, (CUgraphNode node)) {
  for (CUgraphNode target : targets_of(node)) node_at(target).sources.erase(node);
  auto& nodes = graph_at(node_at(node).graph).nodes;
  return nodes.erase(std::find(nodes.begin(), nodes.end(), node)), destroy_node(node);
}
FAKE(cuGraphAddDependencies, (CUgraph, CUgraphNode* from, CUgraphNode* to, void*, size_t count)) {
  for (size_t i = 0; i < count; ++i) node_at(from[i]), node_at(to[i]).sources[from[i]] = {};
  return OK;
}
FAKE(cuGraphRemoveDependencies, (CUgraph, CUgraphNode* from, CUgraphNode* to, void*, size_t count)) {
  for (size_t i = 0; i < count; ++i) node_at(to[i]).sources.erase(from[i]);
  return OK;
}

// With no room given, a query tells only the count.
template <class T>
static CUresult list(const std::vector<T>& values, T* out, size_t* count) {
  if (out) std::copy_n(values.begin(), std::min(*count, values.size()), out);
  return *count = values.size(), OK;
}
FAKE(cuGraphGetNodes, (CUgraph graph, CUgraphNode* nodes, size_t* count)) {
  return list(graph_at(graph).nodes, nodes, count);
}
FAKE(cuGraphGetEdges, (CUgraph graph, CUgraphNode* from, CUgraphNode* to, void*, size_t* count)) {
  std::vector<CUgraphNode> sources, targets;
  for (CUgraphNode node : graph_at(graph).nodes)
    for (auto& entry : node_at(node).sources) sources.push_back(entry.first), targets.push_back(node);
  return list(sources, from, count), list(targets, to, count);
}
FAKE(cuGraphNodeGetDependencies, (CUgraphNode node, CUgraphNode* from, CUgraphEdgeData* data, size_t* count)) {
  std::vector<CUgraphNode> sources;
  std::vector<CUgraphEdgeData> edges;
  for (auto& [source, edge] : node_at(node).sources) sources.push_back(source), edges.push_back(edge);
  return list(sources, from, count), list(edges, data, count);
}
FAKE(cuGraphNodeGetDependentNodes, (CUgraphNode node, CUgraphNode* to, void*, size_t* count)) {
  return list(targets_of(node), to, count);
}

// Each of these structs starts as the one that its node was made from does.
#define READ(name, Struct, member)                                    \
  OFFER(fake_##name, #name, false, (CUgraphNode node, Struct* out)) { \
    return *out = (Struct&)node_at(node).params.member, OK;           \
  }
READ(cuGraphNodeGetType, CUgraphNodeType, type)
READ(cuGraphKernelNodeGetParams, CUDA_KERNEL_NODE_PARAMS, kernel)
READ(cuGraphMemcpyNodeGetParams, CUDA_MEMCPY3D, memcpy.copyParams)
READ(cuGraphMemsetNodeGetParams, CUDA_MEMSET_NODE_PARAMS, memset)
READ(cuGraphHostNodeGetParams, CUDA_HOST_NODE_PARAMS, host)
READ(cuGraphMemAllocNodeGetParams, CUDA_MEM_ALLOC_NODE_PARAMS, alloc)
READ(cuGraphMemFreeNodeGetParams, CUdeviceptr, free.dptr)

FAKE(cuGraphNodeSetParams, (CUgraphNode node, CUgraphNodeParams* params)) {
  return set_params(node_at(node), *params), OK;
}
FAKE(cuGraphKernelNodeGetAttribute, (CUgraphNode node, int id, CUkernelNodeAttrValue* value)) {
  return *value = node_at(node).attributes[id], OK;
}
FAKE(cuGraphKernelNodeSetAttribute, (CUgraphNode node, int id, CUkernelNodeAttrValue* value)) {
  return node_at(node).attributes[id] = *value, OK;
}
FAKE(cuGraphChildGraphNodeGetGraph, (CUgraphNode node, CUgraph* child)) {
  return *child = node_at(node).inner.at(0), OK;
}
FAKE(cuGraphNodeFindInClone, (CUgraphNode* copy, CUgraphNode original, CUgraph graph)) {
  return (*copy = find_copy(graph, original)) ? OK : CUDA_ERROR_INVALID_VALUE;
}

static CUgraph& copy_in(CUgraphExec executable) { return details<CUgraph>(executable, "executable"); }

FAKE(cuGraphInstantiateWithParams, (CUgraphExec* executable, CUgraph graph)) {
  if (!current()) return CUDA_ERROR_INVALID_CONTEXT;
  *executable = CUgraphExec(make("executable"));
  return copy_in(*executable) = clone(graph), OK;
}
RELEASE(cuGraphExecDestroy, (CUgraphExec executable)) {
  return destroy_graph(copy_in(executable)), drop(executable, "executable");
}
FAKE(cuGraphLaunch, (CUgraphExec executable, CUstream stream)) { return copy_in(executable), usable(stream); }
FAKE(cuGraphUpload, (CUgraphExec executable, CUstream stream)) { return copy_in(executable), usable(stream); }

FAKE(cuGraphExecUpdate, (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* info)) {
  auto& nodes = graph_at(copy_in(executable)).nodes;
  *info = {};
  if (nodes.size() != graph_at(graph).nodes.size())
    return info->result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  CUgraph copy = clone(graph);
  for (size_t i = 0; i < nodes.size(); ++i) node_at(graph_at(copy).nodes[i]).original = node_at(nodes[i]).original;
  return destroy_graph(std::exchange(copy_in(executable), copy));
}
FAKE(cuGraphExecNodeSetParams, (CUgraphExec executable, CUgraphNode node, CUgraphNodeParams* params)) {
  CUgraphNode copy = find_copy(copy_in(executable), node);
  return copy ? fake_cuGraphNodeSetParams(copy, params) : CUDA_ERROR_INVALID_VALUE;
}
FAKE(cuGraphNodeSetEnabled, (CUgraphExec executable, CUgraphNode node, unsigned is_enabled)) {
  CUgraphNode copy = find_copy(copy_in(executable), node);
  return copy ? (node_at(copy).is_enabled = is_enabled, OK) : CUDA_ERROR_INVALID_VALUE;
}
FAKE(cuGraphNodeGetEnabled, (CUgraphExec executable, CUgraphNode node, unsigned* is_enabled)) {
  CUgraphNode copy = find_copy(copy_in(executable), node);
  return copy ? (*is_enabled = node_at(copy).is_enabled, OK) : CUDA_ERROR_INVALID_VALUE;
}

FAKE(cuDeviceGraphMemTrim, (int)) { return OK; }
FAKE(cuDeviceGetGraphMemAttribute, (int, int, uint64_t* value)) { return *value = 0, OK; }
FAKE(cuDeviceSetGraphMemAttribute, (int, int, void*)) { return OK; }
