// CudaContext's graphs. Whatever cannot be recorded is left for the host to launch.
#include "runtime/gpu/context.h"

namespace hlorun {

CUgraph CudaContext::Record(const std::function<void()>& enqueue, bool& is_whole) const {
  try {
    enqueue();
  } catch (const Error&) {
    is_whole = false;  // it will fail again, and be reported, unless the recording was the cause
  }
  CUgraph graph = nullptr;
  if (driver_.cuStreamEndCapture(stream_, &graph) == CUDA_SUCCESS) return graph;
  is_whole = false;
  return nullptr;
}

CudaContext::Graph CudaContext::Instantiate(CUgraph graph, bool is_whole) const {
  CUgraphExec ready = nullptr;
  is_whole = is_whole && driver_.cuGraphInstantiateWithFlags(&ready, graph, 0) == CUDA_SUCCESS;
  if (graph != nullptr) Require(driver_.cuGraphDestroy(graph), "free a graph");
  if (!is_whole) return nullptr;
  return {ready, [this](CUgraphExec held) {
            const ScopedContext scope(*this);
            driver_.cuGraphExecDestroy(held);
          }};
}

CudaContext::Graph CudaContext::Capture(const std::function<void()>& enqueue) const {
  const ScopedContext scope(*this);
  Require(driver_.cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
          "start recording a graph");
  bool is_whole = true;
  CUgraph graph = Record(enqueue, is_whole);
  return Instantiate(graph, is_whole);
}

// The condition's kernel is a module of its own, so that a driver which refuses it loses no more.
CudaContext::Graph CudaContext::CaptureLoop(const std::function<void()>& enqueue,
                                            CUdeviceptr predicate) const {
  const ScopedContext scope(*this);
  CUfunction decide = nullptr;
  if (driver_.cuGraphConditionalHandleCreate == nullptr || driver_.cuGraphAddNode_v2 == nullptr ||
      driver_.cuStreamBeginCaptureToGraph == nullptr ||
      (loop_condition_ == nullptr &&
       driver_.cuModuleLoadData(&loop_condition_, loop_condition_image_) != CUDA_SUCCESS) ||
      driver_.cuModuleGetFunction(&decide, loop_condition_, kLoopConditionKernel) != CUDA_SUCCESS)
    return nullptr;

  // Drivers free the body of a capture that is spoiled, and then crash on the node that owns it.
  if (Capture(enqueue) == nullptr) return nullptr;

  CUgraph graph = nullptr;
  Require(driver_.cuGraphCreate(&graph, 0), "create a graph");
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  CUDA_CONDITIONAL_NODE_PARAMS& loop = parameters.conditional;
  loop = {.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = context_};
  CUgraphNode node = nullptr;
  bool is_whole =
      driver_.cuGraphConditionalHandleCreate(&loop.handle, graph, context_, 1,
                                             CU_GRAPH_COND_ASSIGN_DEFAULT) == CUDA_SUCCESS &&
      driver_.cuGraphAddNode_v2(&node, graph, nullptr, nullptr, 0, &parameters) == CUDA_SUCCESS &&
      driver_.cuStreamBeginCaptureToGraph(stream_, loop.phGraph_out[0], nullptr, nullptr, 0,
                                          CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) == CUDA_SUCCESS;
  const auto trip = [&] {
    enqueue();
    std::array<CUdeviceptr, 2> arguments = {loop.handle, predicate};
    Launch(decide, 1, 1, 0, arguments, "a loop's condition");
  };
  if (is_whole && Record(trip, is_whole) == nullptr) return nullptr;  // not safe to free
  return Instantiate(graph, is_whole);
}

void CudaContext::Launch(const Graph& graph) const {
  const ScopedContext scope(*this);
  Require(driver_.cuGraphLaunch(graph.get(), stream_), "launch a graph");
}

}  // namespace hlorun
