// Graphs, their nodes, and the calls that run a node's copy or memset. Nothing is ever freed.
#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <mutex>
#include <utility>

#include "fake/driver/gpu.hpp"

/// Each node has a number, which is also its handle.
struct CUgraph_st {
  std::vector<std::uint64_t> nodes;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> edges;
  std::uint64_t last = 0;
};

namespace fake {
namespace {

struct Node {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  Work work;
  CUfunc_st function{};
  std::array<std::uint64_t, 4> words{};
  std::array<void*, 4> arguments{};
  CUgraph child = nullptr;
  std::uint64_t original = 0;
  bool enabled = true;

  void take(const Work& given) {
    work = given;
    function = given.function != nullptr ? *given.function
                                         : CUfunc_st{given.name, 0, nullptr, given.duration_ns};
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (i < function.parameters) std::memcpy(&words[i], given.arguments[i], sizeof words[i]);
      arguments[i] = &words[i];
    }
    work.function = &function;
    work.arguments = arguments.data();
  }
};

struct Graphs {
  std::mutex mutex;
  std::deque<Node> nodes;
  std::deque<CUgraph_st> graphs;
  /// The nodes of each executable graph, with those of its children in their places.
  std::deque<std::vector<std::uint64_t>> executables;
};

thread_local CUgraph capturing = nullptr;
/// Every empty graph's number, so that a tool's do not shift those that a script counts on.
constexpr std::uint64_t kEmptyGraph = 1'000'000;

template <class Handle>
Handle handle_of(std::uint64_t number) {
  return reinterpret_cast<Handle>(number);
}

/// These are numbered from 1.
template <class Item, class Number>
Item& item(std::deque<Item> Graphs::*items, Number number) {
  const std::lock_guard lock(the<Graphs>().mutex);
  return (the<Graphs>().*items).at(std::uint64_t(number) - 1);
}

template <class Item>
std::uint64_t add(std::deque<Item> Graphs::*items) {
  const std::lock_guard lock(the<Graphs>().mutex);
  (the<Graphs>().*items).emplace_back();
  return (the<Graphs>().*items).size();
}

template <class Number>
Node& node_at(Number number) {
  return item(&Graphs::nodes, number);
}

CUgraph new_graph() { return &item(&Graphs::graphs, add(&Graphs::graphs)); }

void node_event(std::uint32_t id, std::uint64_t node, std::uint64_t original = 0) {
  CUpti_GraphData data{};
  data.node = handle_of<CUgraphNode>(node);
  data.originalNode = handle_of<CUgraphNode>(original);
  resource(id, &data);
}

Node& append(CUgraphNodeType type) {
  const std::uint64_t number = add(&Graphs::nodes);
  capturing->nodes.push_back(number);
  if (capturing->last != 0) capturing->edges.emplace_back(capturing->last, number);
  capturing->last = number;
  node_event(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, number);
  node_at(number).type = type;
  return node_at(number);
}

std::vector<std::uint64_t> flattened(CUgraph graph) {
  std::vector<std::uint64_t> all;
  for (const std::uint64_t number : graph->nodes) {
    all.push_back(number);
    if (node_at(number).child == nullptr) continue;
    const std::vector<std::uint64_t> inner = flattened(node_at(number).child);
    all.insert(all.end(), inner.begin(), inner.end());
  }
  return all;
}

CUgraph stop_capturing() {
  CUgraph graph = std::exchange(capturing, nullptr);
  call("", "cuStreamEndCapture", [](auto) { count_capture(-1); });
  return graph;
}

/// As programs do, so that whoever still reads the graph's arguments gets nonsense.
void destroy(CUgraph graph) {
  for (const std::uint64_t number : flattened(graph)) {
    node_event(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, number);
    node_at(number).words.fill(0xdead);
  }
}

Node& node_of(int graph, std::size_t index) {
  return node_at(item(&Graphs::executables, graph).at(index));
}

CUDA_KERNEL_NODE_PARAMS kernel_of(Node& node) {
  return {&node.function, node.work.blocks, 1, 1, 256, 1, 1, 0, node.arguments.data()};
}

CUresult launch(const std::string& runtime, CUgraphExec graph) {
  cuGraphLaunch_params parameters{graph};
  CUresult result = CUDA_SUCCESS;
  const auto body = [&](std::uint32_t correlation) {
    if (setting("FAKE_KEEPS_GRAPH") == 0) graph = parameters.hGraph;
    if (graph == nullptr) return void(result = CUDA_ERROR_INVALID_VALUE);
    if (std::uint64_t(graph) == kEmptyGraph) return;
    for (const std::uint64_t number : item(&Graphs::executables, graph)) {
      const Node& node = node_at(number);
      if (!node.enabled || node.type > CU_GRAPH_NODE_TYPE_MEMSET) continue;
      Work work = node.work;
      work.graph = std::uint64_t(graph);
      work.node = number;
      queue(work, correlation);
    }
  };
  call(runtime, "cuGraphLaunch", body, &parameters);
  return result;
}

}  // namespace

void begin_capture() {
  call("", "cuStreamBeginCapture_v2", [](auto) {
    capturing = new_graph();
    count_capture(1);
  });
}

bool capture(const Work& work) {
  if (capturing == nullptr) return false;
  append(work.kind == Work::Kind::kKernel   ? CU_GRAPH_NODE_TYPE_KERNEL
         : work.kind == Work::Kind::kMemset ? CU_GRAPH_NODE_TYPE_MEMSET
                                            : CU_GRAPH_NODE_TYPE_MEMCPY)
      .take(work);
  return true;
}

void capture_node(CUgraphNodeType type) { append(type); }
void capture_branch() { capturing->last = 0; }

void capture_child(const std::function<void()>& body) {
  Node& node = append(CU_GRAPH_NODE_TYPE_GRAPH);
  CUgraph parent = std::exchange(capturing, node.child = new_graph());
  body();
  capturing = parent;
}

int end_capture() {
  CUgraph graph = stop_capturing();
  CUgraphExec made = nullptr;
  cuGraphInstantiateWithFlags(&made, graph, 0);
  destroy(graph);
  return int(std::uint64_t(made));
}

void end_capture_as_update(int graph) {
  constexpr std::uint32_t kNodeUpdated = 22;
  const cuGraphExecUpdate_v2_params parameters{handle_of<CUgraphExec>(graph), stop_capturing()};
  const auto update = [&](auto) {
    const std::vector<std::uint64_t> given = flattened(parameters.hGraph);
    for (std::size_t i = 0; i < given.size(); ++i) {
      // CUPTI has reported this since 13.0.
      if (setting("FAKE_CUPTI_VERSION", 130001) >= 130000) {
        node_event(kNodeUpdated, given[i], item(&Graphs::executables, graph).at(i));
      }
      node_of(graph, i).take(node_at(given[i]).work);
    }
  };
  call("", "cuGraphExecUpdate_v2", update, &parameters);
  destroy(parameters.hGraph);
}

CUresult launch_graph(int graph) {
  return launch("cudaGraphLaunch_v10000", handle_of<CUgraphExec>(graph));
}

void destroy_graph(int graph) { change_graph(graph, "", "cuGraphExecDestroy"); }

void set_node(int graph, std::size_t index, const Work& work) {
  Node given;
  given.take(work);
  Node& node = node_of(graph, index);
  CUDA_KERNEL_NODE_PARAMS kernel = kernel_of(given);
  kernel.func = &node.function;
  const cuGraphExecKernelNodeSetParams_v2_params parameters{
      handle_of<CUgraphExec>(graph), handle_of<CUgraphNode>(node.original), &kernel};
  const auto change = [&](auto) { node.take(work); };
  call("", "cuGraphExecKernelNodeSetParams_v2", change, &parameters);
}

void enable_node(int graph, std::size_t index, bool enabled) {
  Node& node = node_of(graph, index);
  const cuGraphNodeSetEnabled_params parameters{handle_of<CUgraphExec>(graph),
                                                handle_of<CUgraphNode>(node.original), enabled};
  const auto change = [&](auto) { node.enabled = enabled; };
  call("", "cuGraphNodeSetEnabled", change, &parameters);
}

void change_graph(int graph, const std::string& runtime, const std::string& driver) {
  const cuGraphExecDestroy_params parameters{handle_of<CUgraphExec>(graph)};
  call(runtime, driver, {}, &parameters);
}

}  // namespace fake

using fake::Graphs;
using fake::handle_of;
using fake::node_at;

CUresult cuGraphCreate(CUgraph* graph, unsigned) {
  *graph = fake::new_graph();
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph, unsigned long long) {
  const cuGraphInstantiateWithFlags_params parameters{made, graph};
  const auto instantiate = [&](auto) {
    *made = handle_of<CUgraphExec>(graph->nodes.empty() ? fake::kEmptyGraph
                                                        : fake::add(&Graphs::executables));
    for (const std::uint64_t original : fake::flattened(graph)) {
      const std::uint64_t number = fake::add(&Graphs::nodes);
      node_at(number).type = node_at(original).type;
      node_at(number).take(node_at(original).work);
      node_at(number).original = original;
      fake::item(&Graphs::executables, *made).push_back(number);
      fake::node_event(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, number);
      fake::node_event(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, number, original);
    }
  };
  fake::call("", "cuGraphInstantiateWithFlags", instantiate, &parameters);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream) { return fake::launch("", graph); }

/// Last first, since CUDA promises no order.
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  *count = graph->nodes.size();
  if (nodes == nullptr) return CUDA_SUCCESS;
  std::transform(graph->nodes.rbegin(), graph->nodes.rend(), nodes, handle_of<CUgraphNode>);
  return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData*,
                            std::size_t* count) {
  *count = graph->edges.size();
  for (std::size_t i = 0; from != nullptr && i < *count; ++i) {
    from[i] = handle_of<CUgraphNode>(graph->edges[i].first);
    to[i] = handle_of<CUgraphNode>(graph->edges[i].second);
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  *type = node_at(node).type;
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  *parameters = fake::kernel_of(node_at(node));
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue* value) {
  if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    value->clusterDim.x = node_at(node).function.cluster;
  return CUDA_SUCCESS;
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
  // A copy of one byte is from pageable memory.
  const std::uint64_t bytes = node_at(node).work.bytes;
  *copy = {.srcMemoryType = bytes == 1 ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
           .WidthInBytes = bytes,
           .Height = 1,
           .Depth = 1};
  return CUDA_SUCCESS;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* fill) {
  *fill = {.elementSize = 4, .width = node_at(node).work.bytes / 4, .height = 1};
  return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  *graph = node_at(node).child;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr, CUdeviceptr, std::size_t bytes, CUstream) {
  fake::submit({.kind = fake::Work::Kind::kCopy, .bytes = bytes}, false);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD32Async(CUdeviceptr, unsigned, std::size_t words, CUstream) {
  fake::submit({.kind = fake::Work::Kind::kMemset, .bytes = 4 * words}, false);
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  *stream = nullptr;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  *status =
      fake::capturing != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}
CUresult cuStreamGetCtx(CUstream, CUcontext* context) { return cuCtxGetCurrent(context); }
