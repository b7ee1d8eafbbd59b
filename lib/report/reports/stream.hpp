// For reports that have a row for each record.
#pragma once

#include "analysis/selection.hpp"
#include "report/table.hpp"

namespace warpscope::report {

using Emit = std::function<void(const Row&)>;

/// Rows from a pass over a trace, which is abandoned once the reader has had enough.
inline std::function<void(const RowSink&)> streamed(std::function<void(const Emit&)> pass) {
  return [pass = std::move(pass)](const RowSink& sink) {
    struct Enough {};
    try {
      pass([&](const Row& row) {
        if (!sink(row)) throw Enough{};
      });
    } catch (const Enough&) {
      return;
    }
  };
}

/// The base of a visitor that turns records into rows.
class RowVisitor : public RecordVisitor {
 public:
  RowVisitor(const Symbols& symbols, const Emit& emit) : symbols_(symbols), emit_(emit) {}

 protected:
  const Symbols& symbols_;
  const Emit& emit_;
};

template <class Visitor>
std::function<void(const RowSink&)> streamed(const analysis::Selection& selection,
                                             std::uint32_t kinds) {
  return streamed([&selection, kinds](const Emit& emit) {
    Visitor visitor(selection.symbols(), emit);
    selection.for_each_in_order(kinds, visitor);
  });
}

}  // namespace warpscope::report
