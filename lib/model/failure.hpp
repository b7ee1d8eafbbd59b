#pragma once

#include <stdexcept>

namespace warpscope {

/// An expected error, with a message fit for the user: what failed, why, and what to do. The
/// command line prints it; the library's entry points turn it into a status or a note.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace warpscope
