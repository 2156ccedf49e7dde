// The simulated driver's graphs, and its events, which take no time.
#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

Graph& AsGraph(auto* handle) { return *reinterpret_cast<Graph*>(handle); }

CUresult BeginCapture(CUgraph into) {
  return Unrecorded("another capture", [&] {
    CurrentMachine().stream = {into != nullptr ? &AsGraph(into) : new Graph, into == nullptr};
    return CUDA_SUCCESS;
  });
}

// A spoiled recording would make a real run quietly slow, so here it fails the next
// synchronization.
CUresult EndCapture(CUstream, CUgraph* graph) {
  Stream& stream = CurrentMachine().stream;
  Graph* recorded = std::exchange(stream.recording, nullptr);
  if (recorded != nullptr && !stream.is_spoiled)
    return Give(graph, reinterpret_cast<CUgraph>(recorded));
  if (std::exchange(stream.owns_recording, false)) delete recorded;
  return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult Replay(const Graph& graph, CUstream stream) {
  for (const auto& work : graph.work) {
    if (const CUresult result = Submit(stream, work); result != CUDA_SUCCESS) return result;
  }
  return CUDA_SUCCESS;
}

CUresult CreateHandle(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                      unsigned at_first, unsigned flags) {
  if (CurrentMachine().fault == SimulatedFault::kOldDriver) return CUDA_ERROR_NOT_SUPPORTED;
  if (context != reinterpret_cast<CUcontext>(&CurrentMachine()) || AsGraph(graph).loop != nullptr ||
      flags != CU_GRAPH_COND_ASSIGN_DEFAULT)
    return Refuse(CUDA_ERROR_INVALID_VALUE, "only one handle, with a default, is simulated");
  AsGraph(graph).loop = std::make_shared<Graph::Loop>(at_first);
  return Give(handle, std::bit_cast<CUgraphConditionalHandle>(&AsGraph(graph).loop->repeats));
}

CUresult AddNode(CUgraphNode*, CUgraph graph, const CUgraphNode*, const CUgraphEdgeData*,
                 size_t dependencies, CUgraphNodeParams* parameters) {
  const std::shared_ptr<Graph::Loop> loop = AsGraph(graph).loop;
  CUDA_CONDITIONAL_NODE_PARAMS& node = parameters->conditional;
  if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL || node.type != CU_GRAPH_COND_TYPE_WHILE ||
      node.size != 1 || dependencies != 0 || loop == nullptr ||
      node.handle != std::bit_cast<CUgraphConditionalHandle>(&loop->repeats) ||
      node.ctx != reinterpret_cast<CUcontext>(&CurrentMachine()))
    return Refuse(CUDA_ERROR_INVALID_VALUE, "not a while node with this graph's handle");
  node.phGraph_out = &loop->body_handle;
  AsGraph(graph).work.emplace_back([loop] {
    CUresult result = CUDA_SUCCESS;
    for (loop->repeats = loop->repeats_at_first; loop->repeats != 0 && result == CUDA_SUCCESS;)
      result = Replay(loop->body, reinterpret_cast<CUstream>(&CurrentMachine().stream));
    return result;
  });
  return CUDA_SUCCESS;
}

bool& IsRecorded(CUevent event) { return *reinterpret_cast<bool*>(event); }

CUresult ElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (!IsRecorded(start) || !IsRecorded(end))
    return Refuse(CUDA_ERROR_INVALID_HANDLE, "an event was never recorded");
  if (CurrentMachine().memory.is_open) return Refuse(CUDA_ERROR_NOT_READY, "nothing waited for it");
  return Give(milliseconds, 0.0F);
}

}  // namespace

const Image& LoopConditionImage() {
  constexpr auto kSetCondition = [](ThreadContext* thread) {
    *static_cast<unsigned*>(thread->parameters[0]) = *static_cast<uint8_t*>(thread->parameters[1]);
  };
  static const Image image = {
      {kLoopConditionKernel, {.run = kSetCondition, .block_size = 1, .parameter_count = 2}}};
  return image;
}

void AddGraphFunctions(DriverApi& driver) {
  constexpr auto kDeleteGraph = [](auto* graph) {
    delete &AsGraph(graph);
    return CUDA_SUCCESS;
  };
  driver.cuStreamBeginCapture = [](CUstream, CUstreamCaptureMode) { return BeginCapture(nullptr); };
  driver.cuStreamBeginCaptureToGraph = [](CUstream, CUgraph into, auto...) {
    return BeginCapture(into);
  };
  driver.cuStreamEndCapture = EndCapture;
  driver.cuGraphCreate = [](CUgraph* graph, unsigned) {
    return Give(graph, reinterpret_cast<CUgraph>(new Graph));
  };
  driver.cuGraphConditionalHandleCreate = CreateHandle;
  driver.cuGraphAddNode_v2 = AddNode;
  driver.cuGraphInstantiateWithFlags = [](CUgraphExec* ready, CUgraph graph, auto) {
    return Give(ready, reinterpret_cast<CUgraphExec>(new Graph(AsGraph(graph))));
  };
  driver.cuGraphLaunch = [](CUgraphExec graph, CUstream stream) {
    return Unrecorded("launching a graph", [&] { return Replay(AsGraph(graph), stream); });
  };
  driver.cuGraphDestroy = kDeleteGraph;
  driver.cuGraphExecDestroy = kDeleteGraph;

  driver.cuEventCreate = [](CUevent* event, unsigned) {
    return Give(event, reinterpret_cast<CUevent>(new bool(false)));
  };
  driver.cuEventDestroy = [](CUevent event) {
    delete &IsRecorded(event);
    return CUDA_SUCCESS;
  };
  driver.cuEventRecord = [](CUevent event, CUstream stream) {
    return Submit(stream, [event] { return Give(&IsRecorded(event), true); });
  };
  driver.elapsed_time = ElapsedTime;
}

}  // namespace hlorun::simulator
