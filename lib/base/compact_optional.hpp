#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

namespace warpscope {

/// A std::optional that is no larger than its value, for rows of which there may be millions.
/// `Value` is a double, or a struct that begins with one. That double marks absence, with a NaN
/// that no arithmetic makes.
template <class Value>
class CompactOptional {
  static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) >= sizeof(double));

 public:
  CompactOptional() { std::memcpy(static_cast<void*>(&value_), &kAbsent, sizeof kAbsent); }
  CompactOptional(const Value& value) : value_(value) {}
  CompactOptional(const std::optional<Value>& maybe) : CompactOptional() {
    if (maybe) value_ = *maybe;
  }

  bool has_value() const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value_, sizeof bits);
    return bits != kAbsent;
  }
  explicit operator bool() const { return has_value(); }
  std::optional<Value> optional() const {
    return has_value() ? std::optional(value_) : std::nullopt;
  }

  /// Throws std::bad_optional_access if there is none.
  Value value() const { return has_value() ? value_ : throw std::bad_optional_access(); }
  Value value_or(const Value& other) const { return has_value() ? value_ : other; }
  const Value& operator*() const { return value_; }
  const Value* operator->() const { return &value_; }

  bool operator==(const Value& other) const { return has_value() && value_ == other; }

 private:
  static constexpr std::uint64_t kAbsent = 0x7FFC'AB5E'AB5E'AB5E;

  Value value_{};
};

}  // namespace warpscope
