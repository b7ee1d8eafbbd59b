#include "collector/api/nvtx_hooks.hpp"

#include <nvtx3/nvToolsExt.h>

#include <bit>
#include <cstddef>
#include <string>

#include "collector/events/domains.hpp"
#include "collector/guard.hpp"
#include "collector/runtime.hpp"

namespace warpscope::collector {
namespace {

constexpr std::uint32_t kIgnoredDomain = UINT32_MAX;

std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }

/// Linux's wchar_t holds a code point, whatever the locale.
std::string text_of(const wchar_t* text) {
  std::string utf8;
  for (; text != nullptr && *text != 0 && utf8.size() < kMaxNameBytes; ++text) {
    auto point = std::bit_cast<std::uint32_t>(*text);
    if (point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) point = 0xFFFD;
    const int tail = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr std::uint32_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
    utf8 += static_cast<char>(kLead[tail] | point >> (6 * tail));
    for (int i = tail - 1; i >= 0; --i) utf8 += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
  }
  return utf8;
}

/// Calls `use(name, style)`.
template <class Use>
auto describe(const nvtxEventAttributes_t* given, Use use) {
  constexpr std::size_t kNeeded =
      offsetof(nvtxEventAttributes_t, message) + sizeof(nvtxMessageValue_t);
  if (given == nullptr || given->size < kNeeded) return use("", RangeStyle{});
  const RangeStyle style{given->colorType == NVTX_COLOR_ARGB ? given->color : 0, given->category};
  const auto* registered = reinterpret_cast<const std::string*>(given->message.registered);
  switch (given->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return use(text_of(given->message.ascii), style);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return use(text_of(given->message.unicode), style);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return use(registered != nullptr ? std::string_view(*registered) : "", style);
    default:
      return use("", style);
  }
}

template <class Character, class Use>
auto describe(const Character* text, Use use) {
  return use(text_of(text), RangeStyle{});
}

std::uint32_t domain_of(nvtxDomainHandle_t handle) {
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(handle));
}

EventHub& hub() { return Runtime::get().hub(); }

bool wanted(nvtxDomainHandle_t domain) { return domain_of(domain) != kIgnoredDomain; }

// `Message` is a string, a wide string or NVTX's attributes.
template <class Message>
int push_in(nvtxDomainHandle_t domain, const Message* message) {
  if (!wanted(domain)) return 0;
  return guard([&] {
    return describe(message, [&](std::string_view name, RangeStyle style) {
      return hub().push(domain_of(domain), name, style);
    });
  });
}

int pop_in(nvtxDomainHandle_t domain) {
  return guard([&] { return hub().pop(domain_of(domain)); });
}

template <class Message>
void mark_in(nvtxDomainHandle_t domain, const Message* message) {
  if (!wanted(domain)) return;
  guard([&] {
    describe(message, [&](std::string_view name, RangeStyle style) {
      hub().mark(domain_of(domain), name, style);
    });
  });
}

template <class Message>
nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const Message* message) {
  if (!wanted(domain)) return 0;
  return guard([&] {
    return describe(message, [&](std::string_view name, RangeStyle style) {
      return hub().start_range(domain_of(domain), name, style);
    });
  });
}

void end_in(nvtxDomainHandle_t, nvtxRangeId_t id) {
  guard([&] { hub().end_range(id); });
}

/// `Function` with the default domain as its first argument.
template <auto Function, class... Arguments>
auto by_default(Arguments... arguments) {
  return Function(nullptr, arguments...);
}

template <class Character>
nvtxDomainHandle_t create_domain(const Character* name) {
  const std::uintptr_t domain = guard([&] {
    return text_of(name) == kMirrorDomain ? kIgnoredDomain : register_domain(text_of(name));
  });
  return reinterpret_cast<nvtxDomainHandle_t>(domain);
}

template <class Character>
const std::string* register_text(nvtxDomainHandle_t, const Character* text) {
  return guard([&] { return register_string(text_of(text)); });
}

template <LabelKind kKind, class Character>
void name_number(std::uint32_t id, const Character* name) {
  guard([&] { hub().label(kKind, id, text_of(name)); });
}

template <LabelKind kKind, class Character>
void name_handle(void* handle, const Character* name) {
  guard([&] {
    Backend* backend = Runtime::get().backend_if_loaded();
    const auto id = backend != nullptr ? backend->object_id(kKind, handle) : std::nullopt;
    if (id) hub().label(kKind, *id, text_of(name));
  });
}

/// One module's functions, of which an older NVTX has fewer.
class Slots {
 public:
  Slots(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned id, Function* function) {
    if (id < size_ && table_[id] != nullptr) {
      *table_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
};

template <class Message>
void hook_ranges(Slots& core, unsigned mark, unsigned start, unsigned push) {
  core.set(mark, &by_default<mark_in<Message>, const Message*>);
  core.set(start, &by_default<start_in<Message>, const Message*>);
  core.set(push, &by_default<push_in<Message>, const Message*>);
}

void hook_core(Slots core) {
  hook_ranges<nvtxEventAttributes_t>(core, NVTX_CBID_CORE_MarkEx, NVTX_CBID_CORE_RangeStartEx,
                                     NVTX_CBID_CORE_RangePushEx);
  hook_ranges<char>(core, NVTX_CBID_CORE_MarkA, NVTX_CBID_CORE_RangeStartA,
                    NVTX_CBID_CORE_RangePushA);
  hook_ranges<wchar_t>(core, NVTX_CBID_CORE_MarkW, NVTX_CBID_CORE_RangeStartW,
                       NVTX_CBID_CORE_RangePushW);
  core.set(NVTX_CBID_CORE_RangeEnd, &by_default<end_in, nvtxRangeId_t>);
  core.set(NVTX_CBID_CORE_RangePop, &by_default<pop_in>);
  core.set(NVTX_CBID_CORE_NameOsThreadA, &name_number<LabelKind::kThread, char>);
  core.set(NVTX_CBID_CORE_NameOsThreadW, &name_number<LabelKind::kThread, wchar_t>);
}

void hook_domains(Slots domains) {
  domains.set(NVTX_CBID_CORE2_DomainMarkEx, &mark_in<nvtxEventAttributes_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in<nvtxEventAttributes_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &end_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push_in<nvtxEventAttributes_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_text<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_text<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &create_domain<char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &create_domain<wchar_t>);
}

void hook_names(Slots driver, Slots runtime) {
  driver.set(NVTX_CBID_CUDA_NameCuDeviceA, &name_number<LabelKind::kDevice, char>);
  driver.set(NVTX_CBID_CUDA_NameCuDeviceW, &name_number<LabelKind::kDevice, wchar_t>);
  driver.set(NVTX_CBID_CUDA_NameCuContextA, &name_handle<LabelKind::kContext, char>);
  driver.set(NVTX_CBID_CUDA_NameCuContextW, &name_handle<LabelKind::kContext, wchar_t>);
  driver.set(NVTX_CBID_CUDA_NameCuStreamA, &name_handle<LabelKind::kStream, char>);
  driver.set(NVTX_CBID_CUDA_NameCuStreamW, &name_handle<LabelKind::kStream, wchar_t>);
  runtime.set(NVTX_CBID_CUDART_NameCudaDeviceA, &name_number<LabelKind::kDevice, char>);
  runtime.set(NVTX_CBID_CUDART_NameCudaDeviceW, &name_number<LabelKind::kDevice, wchar_t>);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamA, &name_handle<LabelKind::kStream, char>);
  runtime.set(NVTX_CBID_CUDART_NameCudaStreamW, &name_handle<LabelKind::kStream, wchar_t>);
}

}  // namespace

bool install_nvtx_hooks(const void* (*export_table)(std::uint32_t)) {
  if (export_table == nullptr) return false;
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || callbacks->struct_size < sizeof *callbacks) return false;
  hook_core({*callbacks, NVTX_CB_MODULE_CORE});
  hook_domains({*callbacks, NVTX_CB_MODULE_CORE2});
  hook_names({*callbacks, NVTX_CB_MODULE_CUDA}, {*callbacks, NVTX_CB_MODULE_CUDART});
  return true;
}

}  // namespace warpscope::collector
