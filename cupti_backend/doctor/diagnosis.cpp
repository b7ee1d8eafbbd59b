#include "cupti_backend/doctor/diagnosis.hpp"

#include <optional>

#include "base/text.hpp"
#include "cupti_backend/counters/counter_hardware.hpp"
#include "cupti_backend/doctor/rivals.hpp"
#include "cupti_backend/trace/subscription.hpp"
#include "sources/nvml/nvml.hpp"

namespace warpscope::cupti {
namespace {

using Status = Check::Status;

constexpr std::uint32_t kOldestArchitecture = 75;

/// The checks use the real backend's parts, with nobody listening.
class NoSink final : public EventSink, public Diagnostics, public Control {
  // Cold, or the compiler has every launch test whether its sink is this one.
  [[gnu::cold]] CallStart begin_call(WithStack) override { return {}; }
  [[gnu::cold]] CallStart submit(std::uint32_t, Submission) override { return {}; }
  [[gnu::cold]] void finish_call(const FinishedCall&) override {}
  void add_graph_node(std::uint64_t, std::uint64_t, bool) override {}
  void remove_graph_node(std::uint64_t) override {}
  void disturb(bool) override {}
  void disturb_work(std::uint32_t) override {}
  void profiler_api(bool) override {}
  void post(std::function<void(RecordOutput&)>, std::size_t, std::size_t) override {}
  void note(Note) override {}
  void lose(const char*, std::uint64_t, std::uint64_t) override {}
  void write_through() override {}
  void renew_exit_handler() override {}
};

std::string cuda_release(int version) {
  return "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

class Examination {
 public:
  std::vector<Check> run() {
    const bool driver = step("driver", true, Status::kFailed, &Examination::driver,
                             "install the NVIDIA driver; in a container, start it with --gpus all");
    const bool gpu = step("gpu", driver, Status::kFailed, &Examination::gpus, "run nvidia-smi");
    const bool cupti = step("cupti", true, Status::kFailed, &Examination::cupti,
                            "install CUPTI from CUDA 12.6 Update 2 or later");
    const bool tracing = step("tracing", gpu && cupti, Status::kFailed, &Examination::tracing,
                              "use the CUPTI of the CUDA version that the driver supports");
    step("counters", tracing, Status::kWarning, &Examination::counters,
         "tracing works without counters; try again when the GPU is free");
    step("nvml", driver, Status::kWarning, &Examination::nvml, "install the driver's utilities");
    checks_.push_back(check_rivals());
    return checks_;
  }

 private:
  /// A message's last sentence is its cure, if it has more than one.
  bool step(const char* name, bool possible, Status if_not, std::string (Examination::*examine)(),
            const char* usual_fix) {
    try {
      checks_.push_back(possible ? Check{name, Status::kOk, (this->*examine)(), ""}
                                 : Check{name, Status::kSkipped, "needs the checks above", ""});
      return possible;
    } catch (const Failure& failure) {
      const std::string message = failure.what();
      const std::size_t stop = message.rfind(". ");
      checks_.push_back({name, if_not, message.substr(0, stop),
                         stop == std::string::npos ? usual_fix : message.substr(stop + 2)});
      return false;
    }
  }

  std::string driver() {
    driver_ = Driver::load();
    return driver_.path + ", for up to " + cuda_release(driver_.cuda_version);
  }

  std::string gpus() {
    driver_.initialize();
    std::vector<std::string> names;
    for (const Device& gpu : driver_.devices()) {
      names.push_back(gpu.name + " (compute capability " + std::to_string(gpu.compute_major) + "." +
                      std::to_string(gpu.compute_minor) +
                      (gpu.compute_major * 10 + gpu.compute_minor < kOldestArchitecture
                           ? ", older than the supported 7.5)"
                           : ")"));
    }
    if (names.empty()) throw Failure("the driver finds no GPU. Check CUDA_VISIBLE_DEVICES");
    return join(names, ", ");
  }

  std::string cupti() {
    const Cupti found = Cupti::load(driver_.cuda_version);
    return found.path + (found.version == 0 ? "" : ", version " + std::to_string(found.version));
  }

  std::string tracing() {
    Cuda& cuda = cuda_.emplace(Sinks{sink_, sink_, sink_});
    const ApiTables apis{load_api_table(cuda.cupti, CUPTI_CB_DOMAIN_RUNTIME_API),
                         load_api_table(cuda.cupti, CUPTI_CB_DOMAIN_DRIVER_API)};
    const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
    Subscription(cuda, apis, buffers_.emplace(cuda), ignore, nullptr, false).start_tracing({});
    return "this CUPTI works with this driver";
  }

  std::string counters() {
    CounterHardware hardware(cuda_.value(), buffers_.value());
    const auto setup = hardware.setup(0, {"sm__cycles_active.sum", "", ""});
    CUcontext context = nullptr;
    driver_.check(driver_.retain_primary(&context, 0), "create a context");
    const auto profiler = hardware.acquire(0, {context, setup, CUPTI_AutoRange, CUPTI_UserReplay});
    profiler->start();
    return "readable on GPU 0 (" + cuda_.value().chip(0) + ")";
  }

  std::string nvml() {
    const auto library = nvml::Nvml::load();
    if (!library) throw Failure("NVML cannot be loaded, so clocks and throttling are not recorded");
    return "driver " + library->driver_version();
  }

  std::vector<Check> checks_;
  NoSink sink_;
  Driver driver_;
  std::optional<Cuda> cuda_;
  std::optional<ActivityBuffers> buffers_;
};

}  // namespace

std::vector<Check> diagnose() {
  // Never destroyed, since CUPTI keeps the buffer callbacks.
  static auto* examination = new Examination;
  return examination->run();
}

}  // namespace warpscope::cupti
