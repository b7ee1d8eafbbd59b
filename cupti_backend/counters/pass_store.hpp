#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpscope::cupti {

/// What one run of an application replay leaves to the next, for one device of one process.
struct EarlierPasses {
  std::vector<std::string> signatures;
  std::vector<std::uint8_t> data;
  /// Why no more passes are wanted, or empty.
  std::string ended;
};

/// Keeps EarlierPasses in the folder that `warpscope run` provides. A process finds its own by its
/// rank, and by the order in which processes of that rank first launch. Methods throw Failure.
class PassStore {
 public:
  PassStore();

  std::size_t pass() const { return pass_; }
  EarlierPasses load(std::uint32_t device);
  void save(std::uint32_t device, const EarlierPasses& passes);

 private:
  std::string file(std::uint32_t device);

  std::string folder_;
  std::size_t pass_ = 0;
  std::string process_;
};

}  // namespace warpscope::cupti
