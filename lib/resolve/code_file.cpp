#include "resolve/code_file.hpp"

#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/failure.hpp"
#include "base/host.hpp"
#include "resolve/debug_info.hpp"

namespace warpscope::resolve {
namespace {

/// libdw would otherwise ask the servers that this variable names, which some distributions set.
/// That can take minutes, and tells them what was run.
class WithoutDebugServers {
 public:
  WithoutDebugServers() { unsetenv(kVariable); }
  ~WithoutDebugServers() {
    if (servers_) setenv(kVariable, servers_->c_str(), 1);
  }
  WithoutDebugServers(const WithoutDebugServers&) = delete;
  WithoutDebugServers& operator=(const WithoutDebugServers&) = delete;

 private:
  static constexpr const char* kVariable = "DEBUGINFOD_URLS";
  std::optional<std::string> servers_ = environment_variable(kVariable);
};

bool is_recorded_build(Dwfl_Module* module, const CodeFile& file) {
  if (file.build_id.empty()) {
    return std::cmp_equal(modification_time_ns(file.path).value_or(-1), file.modified_ns);
  }
  const unsigned char* bytes = nullptr;
  GElf_Addr place = 0;
  const int size = dwfl_module_build_id(module, &bytes, &place);
  return size > 0 && fmt::format("{:02x}", fmt::join(bytes, bytes + size, "")) == file.build_id;
}

/// Without its version, or what the optimiser appends to a part or a copy of a function.
std::string_view plain_name(std::string_view name) {
  for (const char* suffix : {"@", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv."}) {
    name = name.substr(0, name.find(suffix));
  }
  return name;
}

/// One pass over the symbols, since libdw's own search takes one for each address. Only a symbol
/// that covers an address names it: in a stripped library, the nearest is another function's.
void name_functions(Dwfl_Module* module, Addresses& addresses) {
  const int count = dwfl_module_getsymtab(module);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol;
    GElf_Addr start = 0;
    const char* name =
        dwfl_module_getsym_info(module, index, &symbol, &start, nullptr, nullptr, nullptr);
    if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    for (auto at = addresses.lower_bound(start);
         at != addresses.end() && at->first - start < symbol.st_size; ++at) {
      if (at->second.empty()) at->second.emplace_back();
      at->second.front().function = plain_name(name);
    }
  }
}

}  // namespace

void look_up(const CodeFile& file, Addresses& addresses) {
  if (std::error_code error; !std::filesystem::is_regular_file(file.path, error)) {
    throw Failure("'" + file.path + "' is not on this machine");
  }
  const WithoutDebugServers offline;
  static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = dwfl_standard_find_debuginfo};
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&kCallbacks), dwfl_end);
  Dwfl_Module* module = dwfl_report_elf(session.get(), "", file.path.c_str(), -1, 0, true);
  if (module == nullptr) throw Failure("cannot read '" + file.path + "': " + dwfl_errmsg(-1));
  dwfl_report_end(session.get(), nullptr, nullptr);
  if (!is_recorded_build(module, file)) {
    throw Failure("'" + file.path + "' has been built again since it was recorded");
  }
  Dwarf_Addr bias = 0;
  if (Dwarf* debug_info = dwfl_module_getdwarf(module, &bias); debug_info != nullptr && bias == 0) {
    read_debug_info(debug_info, addresses);
  }
  name_functions(module, addresses);
}

}  // namespace warpscope::resolve
