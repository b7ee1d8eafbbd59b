#ifndef WARPSCOPE_SCOPE_HPP
#define WARPSCOPE_SCOPE_HPP

#include <warpscope/warpscope.h>

#include <string_view>

#define WARPSCOPE_JOIN_EXPANDED(a, b) a##b
#define WARPSCOPE_JOIN(a, b) WARPSCOPE_JOIN_EXPANDED(a, b)

namespace warpscope {

#ifndef WARPSCOPE_DISABLE

/// Whether scopes are recorded or mirrored now. Test it before building a costly name.
inline bool active() noexcept {
  return __builtin_expect(__atomic_load_n(&warpscope_active, __ATOMIC_RELAXED) != 0, 0) != 0;
}

/// A named stretch of host code on one thread. It owns the GPU work launched inside it, whenever
/// that work runs. The name is copied; a null one is reported in the log and records nothing.
class Scope {
 public:
  explicit Scope(const char* name) noexcept
      : open_(active() && warpscope_push(name) == WARPSCOPE_OK) {}
  explicit Scope(std::string_view name) noexcept
      : open_(active() && warpscope_push_n(name.data(), name.size()) == WARPSCOPE_OK) {}
  ~Scope() {
    if (open_) warpscope_pop();
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  bool open_;
};

/// A named moment.
inline void mark(const char* name) noexcept {
  if (active()) warpscope_mark(name);
}
inline void mark(std::string_view name) noexcept {
  if (active()) warpscope_mark_n(name.data(), name.size());
}

/// A Scope until the end of the enclosing block.
#define WARPSCOPE_SCOPE(name) \
  const ::warpscope::Scope WARPSCOPE_JOIN(warpscope_scope_, __COUNTER__)(name)

#else

// A namespace of its own, so that files built with and without the switch can be linked together.
inline namespace disabled {

constexpr bool active() noexcept { return false; }

class Scope {
 public:
  explicit Scope(const char*) noexcept {}
  explicit Scope(std::string_view) noexcept {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
};

inline void mark(const char*) noexcept {}
inline void mark(std::string_view) noexcept {}

}  // namespace disabled

#define WARPSCOPE_SCOPE(name) static_cast<void>(sizeof(name))

#endif  // WARPSCOPE_DISABLE

}  // namespace warpscope

#endif  // WARPSCOPE_SCOPE_HPP
