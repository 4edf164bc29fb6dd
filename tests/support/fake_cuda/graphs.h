// What graphs and captures share. A graph holds its nodes' parameters, and never runs them.
#pragma once
#include "fake.h"

struct Graph {
  std::vector<CUgraphNode> nodes;
  std::multiset<CUuserObject> kept;
};
struct Node {
  CUgraph graph;
  CUgraphNodeParams params;
  std::map<CUgraphNode, CUgraphEdgeData> sources;
  std::vector<CUgraph> inner;
  std::map<int, CUkernelNodeAttrValue> attributes;
  CUgraphNode original;  // If this is a copy.
  unsigned is_enabled = 1;
};
inline Graph& graph_at(CUgraph graph) { return details<Graph>(graph, "graph"); }
inline Node& node_at(CUgraphNode node) { return details<Node>(node, "node"); }

CUgraph new_graph();
CUresult destroy_graph(CUgraph graph);
CUgraphNode add_node(CUgraph graph, const std::vector<CUgraphNode>& sources, CUgraphNodeParams& params);
std::vector<CUgraphNode> targets_of(CUgraphNode node);
