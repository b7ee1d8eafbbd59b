#include <dlfcn.h>

#include <mutex>
#include <set>

#include "fake/app/script.hpp"
#include "fake/driver/gpu.hpp"

namespace fake {
namespace {

/// NAME:BLOCKS:NANOSECONDS. CUPTI's names last for ever.
Work kernel(const Step& step, Work::Times times = Work::Times::kTrue) {
  static std::mutex mutex;
  static auto* names = new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return {.name = names->insert(step.text(0, "k")).first->c_str(),
          .blocks = std::uint32_t(step.number(1, 1)),
          .duration_ns = std::uint64_t(step.number(2, 1000)),
          .times = times};
}

template <Work::Kind kKind>
void transfer(const Step& step) {
  submit({.kind = kKind, .bytes = std::uint64_t(step.number(0, 1))});
}

template <class Function>
Function* in_cupti(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcupti.so.13", RTLD_NOW), name));
}
#define CUPTI(function) in_cupti<decltype(function)>(#function)

/// As torch.profiler does when it cannot subscribe. Its buffers are static, so freeing one crashes.
void take_buffers(const Step&) {
  alignas(8) static std::uint8_t own[1 << 20];
  CUPTI(cuptiActivityRegisterCallbacks)
  (
      [](std::uint8_t** buffer, std::size_t* size, std::size_t*) {
        *buffer = own;
        *size = sizeof own;
      },
      [](CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) {});
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void subscribe(const Step&) {
  CUpti_SubscriberHandle handle = nullptr;
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  say("subscribe " + std::to_string(CUPTI(cuptiSubscribe)(&handle, ignore, nullptr)));
}

void unsubscribe(const Step&) { CUPTI(cuptiUnsubscribe)(nullptr); }

/// Imports memory from another process's pool, and frees it.
void import_pooled(const Step&) {
  CUdeviceptr address = kImportedAddress;
  const cuMemPoolImportPointer_params import{&address};
  call("", "cuMemPoolImportPointer", {}, &import);
}

void free_imported(const Step&) {
  const CUdeviceptr address = kImportedAddress;
  const auto release = [&](std::uint32_t correlation) {
    if (Tool* watching = tool) watching->memory(false, address, 0, correlation);
  };
  call("", "cuMemFreeAsync", release, &address);
}

std::atomic<int> last_graph{0};

// clang-format off
const Vocabulary kWords({
    {"launch", [](const Step& s) { submit(kernel(s)); }},
    {"driver-launch", [](const Step& s) { submit(kernel(s), false); }},
    {"failed-launch", [](const Step& s) { submit(kernel(s), true, 9); }},
    {"zero-launch", [](const Step& s) { submit(kernel(s, Work::Times::kZero)); }},
    {"reversed-launch", [](const Step& s) { submit(kernel(s, Work::Times::kReversed)); }},
    {"copy", transfer<Work::Kind::kCopy>},
    {"batch-copy", [](const Step& s) {
       submit({.kind = Work::Kind::kCopy, .bytes = std::uint64_t(s.number(0) * s.number(1)),
               .copies = std::uint64_t(s.number(0))});
     }},
    {"import-pooled", import_pooled},
    {"free-imported", free_imported},
    {"unload", [](const Step&) { unload_module(); }},
    {"peer-copy", transfer<Work::Kind::kPeerCopy>},
    {"memset", transfer<Work::Kind::kMemset>},
    {"malloc", [](const Step& s) { allocate(true, s.number(0), s.number(1)); }},
    {"free", [](const Step& s) { allocate(false, s.number(0), s.number(1)); }},
    {"sync", [](const Step&) { synchronize(); }},
    {"trivial", [](const Step&) { call("cudaGetDevice_v3020", ""); }},
    {"driver-call", [](const Step& s) { call("", s.text(0, "")); }},
    {"reset", [](const Step&) { reset_device(); }},
    {"device", [](const Step& s) { current_device = s.number(0); }},
    {"stream", [](const Step& s) { current_stream = s.number(0); }},
    {"profiler-start", [](const Step&) { call("cudaProfilerStart_v4000", "cuProfilerStart"); }},
    {"profiler-stop", [](const Step&) { call("cudaProfilerStop_v4000", "cuProfilerStop"); }},
    {"capture", [](const Step& s) {
       begin_capture();
       s.run_block();
       last_graph = end_capture();
       if (capture_broken()) say("the capture was broken");
     }},
    {"update-graph", [](const Step& s) {
       begin_capture();
       s.run_block();
       end_capture_as_update(last_graph);
     }},
    {"graph", [](const Step& s) {
       if (launch_graph(int(s.number(0, last_graph))) != CUDA_SUCCESS) say("the graph failed");
     }},
    {"destroy-graph", [](const Step&) { destroy_graph(last_graph); }},
    {"node", [](const Step& s) { capture_node(CUgraphNodeType(s.number(0))); }},
    {"child", [](const Step& s) { capture_child([&] { s.run_block(); }); }},
    {"branch", [](const Step&) { capture_branch(); }},
    {"set-node", [](const Step& s) { set_node(last_graph, s.number(3), kernel(s)); }},
    {"enable-node", [](const Step& s) { enable_node(last_graph, s.number(0), s.number(1) != 0); }},
    {"change-graph", [](const Step& s) { change_graph(last_graph, s.text(0), s.text(1)); }},
    {"unified", [](const Step& s) {
       in_cupti<void(int, std::uint64_t, std::uint32_t)>("fake_cupti_unified")(
           int(s.number(0)), s.number(1), s.number(2));
     }},
    {"say-timestamps", [](const Step&) {
       say(in_cupti<bool()>("fake_cupti_times_on_host")() ? "host" : "device");
     }},
    {"say-delivery", [](const Step&) {
       say(in_cupti<std::uint32_t()>("fake_cupti_flush_period")() != 0 ? "timer" : "request");
     }},
    {"fatal-error", [](const Step&) { in_cupti<void()>("fake_cupti_fatal_error")(); }},
    {"other-subscribes", subscribe},
    {"other-unsubscribes", unsubscribe},
    {"other-takes-buffers", take_buffers},
});
// clang-format on

}  // namespace
}  // namespace fake
