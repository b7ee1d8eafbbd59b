// The names, range paths, launch shapes, call stacks and arguments that records refer to.
#ifndef WARPSCOPE_SYMBOLS_HPP
#define WARPSCOPE_SYMBOLS_HPP

#include <warpscope/records.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace warpscope {

/// Gives equal values equal ids, counting up from 0. References stay valid as it grows, until
/// clear(). Not thread-safe, even when const: demangled() fills a cache.
class Symbols {
 public:
  Symbols();
  Symbols(Symbols&&) noexcept;
  Symbols& operator=(Symbols&&) noexcept;
  ~Symbols();

  NameId intern(std::string_view name);
  PathId intern(const PathNode& node);
  ShapeId intern(const Shape& shape);
  ModuleId intern(const CodeModule& code);
  FrameId intern(const StackFrame& frame);
  StackId intern(const StackNode& node);
  ArgumentsId intern(const ArgumentNode& node);
  /// Appends each one's id. Among many shapes, this is quicker than a call for each.
  void intern(const std::vector<Shape>& shapes, std::vector<ShapeId>& ids);

  /// Any bytes: not necessarily UTF-8, nor safe to print.
  const std::string& name(NameId id) const;
  /// The name as C++ source spells it, or unchanged if it is not a mangled name.
  const std::string& demangled(NameId id) const;
  const PathNode& path(PathId id) const;
  const Shape& shape(ShapeId id) const;
  const std::string& kernel_name(ShapeId id) const { return demangled(shape(id).name); }
  const CodeModule& module(ModuleId id) const;
  const StackFrame& frame(FrameId id) const;
  const StackNode& stack(StackId id) const;
  const ArgumentNode& argument(ArgumentsId id) const;

  /// Each count is one more than the largest id.
  std::size_t name_count() const;
  std::size_t path_count() const;
  std::size_t shape_count() const;
  std::size_t module_count() const;
  std::size_t frame_count() const;
  std::size_t stack_count() const;
  std::size_t argument_count() const;
  std::size_t name_bytes() const;

  /// Back to only the ids 0 that stand for none.
  void clear();

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace warpscope

#endif  // WARPSCOPE_SYMBOLS_HPP
