#include "analysis/api_class.hpp"

#include <array>
#include <utility>

#include "analysis/numbering.hpp"

namespace warpscope::analysis {
namespace {

using enum ApiClass;

/// How names go on after "cuda" or "cu". The first match wins.
constexpr std::pair<std::string_view, ApiClass> kPrefixes[] = {
    {"DeviceSynchronize", kWait},
    {"ThreadSynchronize", kWait},
    {"CtxSynchronize", kWait},
    {"StreamSynchronize", kWait},
    {"EventSynchronize", kWait},
    {"StreamQuery", kWait},
    {"EventQuery", kWait},

    {"Malloc", kAllocate},
    {"Free", kAllocate},
    {"HostAlloc", kAllocate},
    {"HostRegister", kAllocate},
    {"HostUnregister", kAllocate},
    {"MemAlloc", kAllocate},
    {"MemFree", kAllocate},
    {"MemHostAlloc", kAllocate},
    {"MemHostRegister", kAllocate},
    {"MemHostUnregister", kAllocate},
    {"MemCreate", kAllocate},
    {"MemRelease", kAllocate},
    {"MemMap", kAllocate},
    {"MemUnmap", kAllocate},
    {"MemSetAccess", kAllocate},
    {"MemAddress", kAllocate},
    {"MemPoolCreate", kAllocate},
    {"MemPoolDestroy", kAllocate},
    {"MemPoolTrimTo", kAllocate},
    {"ArrayCreate", kAllocate},
    {"Array3DCreate", kAllocate},
    {"ArrayDestroy", kAllocate},
    {"MipmappedArrayCreate", kAllocate},
    {"MipmappedArrayDestroy", kAllocate},

    {"Memcpy", kCopy},
    {"Memset", kCopy},
    {"MemPrefetch", kCopy},

    {"LaunchHostFunc", kOther},
    {"Launch", kLaunch},
    {"GraphLaunch", kLaunch},

    {"ModuleLoad", kLoad},
    {"ModuleUnload", kLoad},
    {"ModuleGetFunction", kLoad},
    {"LibraryLoad", kLoad},
    {"LibraryUnload", kLoad},
    {"LibraryGetModule", kLoad},
    {"LibraryGetKernel", kLoad},
    {"KernelGetFunction", kLoad},
    {"FuncLoad", kLoad},
    {"Link", kLoad},

    {"Init", kStartUp},
    {"CtxCreate", kStartUp},
    {"DevicePrimaryCtxRetain", kStartUp},
};

}  // namespace

ApiClass classify_api(std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  if (!name.starts_with("cu")) return kOther;
  name.remove_prefix(name.starts_with("cuda") ? 4 : 2);
  for (const auto& [prefix, api_class] : kPrefixes) {
    if (name.starts_with(prefix)) return api_class;
  }
  return kOther;
}

ApiClass ApiClasses::of(const Symbols& symbols, NameId name) {
  std::optional<ApiClass>& known = grown_to(known_, name);
  if (!known) known = classify_api(symbols.name(name));
  return *known;
}

std::string_view name_of(ApiClass api_class) {
  static constexpr std::array kWords = {"wait", "allocate", "copy", "launch",
                                        "load", "start-up", "other"};
  return kWords.at(static_cast<std::size_t>(api_class));
}

}  // namespace warpscope::analysis
