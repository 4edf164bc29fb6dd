// Stream capture: which streams and events are in one, and what their next work would follow.
#include <algorithm>
#include <memory>

#include "graphs.h"

struct Capture {
  CUgraph graph;
  CUstream origin;
  bool owns_graph, is_spoiled;
  cuuint64_t id;
};
struct Position {
  std::shared_ptr<Capture> capture;
  std::vector<CUgraphNode> tips;
  std::vector<CUgraphEdgeData> edges;
};
static auto& positions = *new std::map<const void*, Position>;  // By stream or event.

static Position* position_of(const void* handle) {
  auto found = positions.find(handle);
  return found == positions.end() ? nullptr : &found->second;
}

static void follow(Position& position, const std::vector<CUgraphNode>& nodes) {
  for (CUgraphNode node : nodes)
    if (!std::count(position.tips.begin(), position.tips.end(), node)) position.tips.push_back(node);
}

static CUresult begin(CUstream stream, CUgraph graph, std::vector<CUgraphNode> tips) {
  static cuuint64_t count;
  if (uintptr_t(stream) <= 1) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (position_of(stream)) return CUDA_ERROR_ILLEGAL_STATE;
  Capture capture{graph ? graph : new_graph(), stream, !graph, false, ++count};
  return positions[stream] = {std::make_shared<Capture>(capture), tips}, usable(stream);
}

static CUresult end(Position last) {
  Capture& capture = *last.capture;
  for (auto entry = positions.begin(); entry != positions.end();)
    entry = entry->second.capture == last.capture ? positions.erase(entry) : std::next(entry);
  CUresult status = capture.is_spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : OK;
  for (CUgraphNode node : graph_at(capture.graph).nodes)
    if (!status && targets_of(node).empty() && !std::count(last.tips.begin(), last.tips.end(), node))
      status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  if (status && capture.owns_graph) destroy_graph(capture.graph);
  return status;
}

bool captured(CUstream stream, CUgraphNodeParams& params) {
  Position* position = position_of(stream);
  if (position) position->tips = {add_node(position->capture->graph, position->tips, params)};
  return position;
}

CUresult spoil_capture(CUstream stream) {
  Position* position = position_of(stream);
  return position ? (position->capture->is_spoiled = true, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : OK;
}

void record_in_capture(CUevent event, CUstream stream) {
  positions.erase(event);
  if (Position* position = position_of(stream)) positions[event] = *position;
}

void wait_in_capture(CUstream stream, CUevent event) {
  if (Position* mark = position_of(event))
    follow(positions.try_emplace(stream, Position{mark->capture}).first->second, mark->tips);
}

void leave_capture(const void* handle) {
  Position* position = position_of(handle);
  if (position && position->capture->origin == handle) position->capture->is_spoiled = true, end(*position);
  positions.erase(handle);
}

FAKE(cuStreamBeginCapture, (CUstream stream)) { return begin(stream, nullptr, {}); }
FAKE(cuStreamBeginCaptureToGraph, (CUstream stream, CUgraph graph, CUgraphNode* tips, void*, size_t count)) {
  return graph_at(graph), begin(stream, graph, {tips, tips + count});
}
FAKE(cuStreamEndCapture, (CUstream stream, CUgraph* graph)) {
  Position* position = position_of(stream);
  if (!position) return CUDA_ERROR_ILLEGAL_STATE;
  if (position->capture->origin != stream) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  return *graph = position->capture->graph, end(*position);
}
FAKE(cuStreamIsCapturing, (CUstream stream, int* state)) {
  Position* position = position_of(stream);
  return *state = position ? 1 + position->capture->is_spoiled : 0, usable(stream);
}
FAKE(cuStreamGetCaptureInfo,
     (CUstream stream, int* state, cuuint64_t* id, CUgraph* graph, CUgraphNode** tips, CUgraphEdgeData** edges,
      size_t* count)) {
  if (Position* position = position_of(stream)) {
    *id = position->capture->id, *graph = position->capture->graph;
    *tips = position->tips.data(), *count = position->tips.size();
    position->edges.resize(*count);
    if (edges) *edges = position->edges.data();
  }
  return fake_cuStreamIsCapturing(stream, state);
}
FAKE(cuStreamUpdateCaptureDependencies, (CUstream stream, CUgraphNode* tips, void*, size_t count, unsigned replace)) {
  Position* position = position_of(stream);
  if (!position) return CUDA_ERROR_ILLEGAL_STATE;
  if (replace) position->tips.clear();
  return follow(*position, {tips, tips + count}), OK;
}
