// Columns of varints, which ColumnReader in page/script/unpack.js reads back.
#pragma once

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <warpscope/records.hpp>

#include <functional>
#include <string>
#include <utility>

namespace warpscope::exports {

template <class Rows, class Get>
void append_plain(std::string& bytes, const Rows& rows, Get&& get) {
  for (const auto& row : rows) protozero::add_varint_to_buffer(&bytes, std::invoke(get, row));
}

template <class Rows, class Get>
void append_deltas(std::string& bytes, const Rows& rows, Get&& get) {
  std::uint64_t before = 0;
  append_plain(bytes, rows, [&](const auto& row) {
    const std::uint64_t value = std::invoke(get, row);
    return protozero::encode_zigzag64(
        static_cast<std::int64_t>(value - std::exchange(before, value)));
  });
}

template <class Rows>
void append_spans(std::string& bytes, const Rows& rows) {
  std::int64_t end_ns = 0;
  append_plain(bytes, rows, [&](const Span& span) {
    return span.start_ns - std::exchange(end_ns, span.end_ns());
  });
  append_plain(bytes, rows, &Span::duration_ns);
}

}  // namespace warpscope::exports
