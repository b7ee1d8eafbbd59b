#include "sources/threads/python_process.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include "base/text.hpp"

namespace warpscope::threads {
namespace {

using stacks::ForeignMemory;

/// In bytes from the start of each struct. From 3.13, the runtime starts with a table of offsets,
/// and the first four members are places in that table.
struct Offsets {
  std::size_t first_interpreter, first_thread, collector, collecting;
  std::size_t pthread;  ///< in a thread's state
};

/// From 3.10 on.
constexpr Offsets kOffsets[] = {{32, 8, 0, 816, 176},
                                {40, 16, 0, 848, 152},
                                {40, 72, 0, 312, 136},
                                {40, 72, 80, 576, 152},
                                {40, 72, 88, 656, 152}};
constexpr std::size_t kNextThread = 8, kMostPythonThreads = 256;
/// Where glibc keeps a thread's id, in what a pthread_t points to. Python has no copy before 3.11,
/// and after a fork its copy may be the parent's.
constexpr std::size_t kIdInPthread = 720;
constexpr std::size_t kTypeOfObject = 8, kSizeOfInstances = 32;

const Offsets& offsets_of(const stacks::PythonRuntime& python) {
  return kOffsets[python.layout->minor - 10];
}

template <class Number = std::uintptr_t>
Number number_at(ForeignMemory& memory, std::uintptr_t address) {
  return memory.read(address, sizeof(Number)).template at_offset<Number>(0);
}

struct RuntimeSymbol {
  std::uintptr_t address = 0;
  std::size_t bytes = 0;
  std::uintptr_t module_start = 0;
};

const RuntimeSymbol& runtime_symbol() {
  static const RuntimeSymbol found = [] {
    void* address = dlsym(RTLD_DEFAULT, "_PyRuntime");
    Dl_info module{};
    void* symbol = nullptr;
    if (dladdr1(address, &module, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr) {
      return RuntimeSymbol{};
    }
    return RuntimeSymbol{reinterpret_cast<std::uintptr_t>(address),
                         static_cast<const ElfW(Sym)*>(symbol)->st_size,
                         reinterpret_cast<std::uintptr_t>(module.dli_fbase)};
  }();
  return found;
}

/// How much higher Python's module lies in a worker that was not forked, if it is there.
std::optional<std::uintptr_t> shift_in(const ProcFiles& files, pid_t process) {
  constexpr std::size_t kMostBytes = 2U << 20;
  const std::uintptr_t start = runtime_symbol().module_start;
  // The rest of the module's first line: its offset, device, inode and path.
  const std::string own = "\n" + files.read("/proc/self/maps", kMostBytes);
  const std::size_t from = own.find(" 00000000 ", own.find(fmt::format("\n{:08x}-", start)));
  if (from == own.npos) return std::nullopt;
  const std::string identity = own.substr(from, own.find('\n', from) - from);
  const std::string theirs = files.read(fmt::format("/proc/{}/maps", process), kMostBytes);
  const std::size_t rest = theirs.find(identity);
  if (rest == theirs.npos) return std::nullopt;
  return leading_number("0x" + theirs.substr(theirs.rfind('\n', rest) + 1, 16)).value_or(0) - start;
}

}  // namespace

void PythonProcess::prepare() { runtime_symbol(); }

std::unique_ptr<PythonProcess> PythonProcess::find(const ProcFiles& files, pid_t process,
                                                   const stacks::PythonRuntime& own) {
  if (runtime_symbol().address == 0) return nullptr;
  auto found = std::make_unique<PythonProcess>(process, own, 0);
  if (found->is_there()) return found;
  const std::optional<std::uintptr_t> shift = shift_in(files, process);
  if (!shift) return nullptr;
  found = std::make_unique<PythonProcess>(process, own, *shift);
  return found->is_there() ? std::move(found) : nullptr;
}

PythonProcess::PythonProcess(pid_t process, const stacks::PythonRuntime& own, std::uintptr_t shift)
    : process_(process),
      python_(own),
      runtime_(runtime_symbol().address + shift),
      runtime_bytes_(runtime_symbol().bytes) {
  python_.code_type += shift;
  ForeignMemory ours;
  const auto offset = [&](std::size_t given) {
    return own.layout->minor < 13 ? given : number_at(ours, runtime_symbol().address + given);
  };
  const Offsets& offsets = offsets_of(own);
  first_interpreter_ = offset(offsets.first_interpreter);
  first_thread_ = offset(offsets.first_thread);
  collecting_ = offset(offsets.collector) + offset(offsets.collecting);
}

bool PythonProcess::is_there() const {
  ForeignMemory memory(process_);
  const std::uintptr_t type = number_at(memory, python_.code_type + kTypeOfObject);
  return type != 0 && number_at(memory, type + kTypeOfObject) == type &&
         number_at(memory, python_.code_type + kSizeOfInstances) == python_.layout->code_size;
}

std::uintptr_t PythonProcess::interpreter(ForeignMemory& memory) const {
  return number_at(memory, runtime_ + first_interpreter_);
}

std::vector<PythonProcess::Thread> PythonProcess::threads() const {
  ForeignMemory memory(process_);
  std::vector<Thread> found;
  for (std::uintptr_t state = number_at(memory, interpreter(memory) + first_thread_);
       state != 0 && found.size() < kMostPythonThreads;
       state = number_at(memory, state + kNextThread)) {
    const std::uintptr_t pthread = number_at(memory, state + offsets_of(python_).pthread);
    found.push_back({number_at<pid_t>(memory, pthread + kIdInPthread), state});
  }
  return found;
}

stacks::StackHandle PythonProcess::stack_of(const Thread& thread) {
  stacks::FrameList frames;
  if (walker_.walk_other(process_, thread.state, frames.kCapacity, frames) ==
      stacks::WalkEnd::kBroken) {
    return 0;
  }
  return stacks::StackTable::get().stack(frames.handles(), 0);
}

bool PythonProcess::collects_garbage() const {
  ForeignMemory memory(process_);
  return number_at<int>(memory, interpreter(memory) + collecting_) == 1;
}

}  // namespace warpscope::threads
