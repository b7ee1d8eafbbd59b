#ifndef WARPSCOPE_ERROR_HPP
#define WARPSCOPE_ERROR_HPP

#include <warpscope/warpscope.h>

#include <stdexcept>
#include <string>

namespace warpscope {

/// what() says what failed, why, and what to do.
class Error : public std::runtime_error {
 public:
  Error(warpscope_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  warpscope_status status() const noexcept { return status_; }

 private:
  warpscope_status status_;
};

namespace detail {

inline void check(warpscope_status status) {
  if (status != WARPSCOPE_OK) throw Error(status, warpscope_last_error());
}

}  // namespace detail
}  // namespace warpscope

#endif  // WARPSCOPE_ERROR_HPP
