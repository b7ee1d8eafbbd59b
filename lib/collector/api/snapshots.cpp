#include "base/host.hpp"
#include "collector/api/status.hpp"
#include "collector/library_copy.hpp"
#include "sources/domains.hpp"

using namespace warpscope;

warpscope_status warpscope_snapshot(const char* output, int overwrite, const char** path) {
  WARPSCOPE_FORWARD(warpscope_snapshot, output, overwrite, path);
  return collector::status_of(WARPSCOPE_FAILED, [&] {
    collector::Controller& controller = collector::Runtime::get().controller();
    const std::shared_ptr<collector::Recording> recording = controller.keeping();
    if (!recording) {
      throw Misuse(
          "there is nothing to take a snapshot of: run with --keep 30s, or start a session with "
          "that setting");
    }
    std::string target;
    try {
      const bool named = output != nullptr && *output != '\0';
      target = named ? absolute_path(expand_file_name(output)) : recording->next_snapshot_path("");
      if (overwrite == 0) refuse_existing(target);
      if (const std::string folder = target.substr(0, target.rfind('/') + 1);
          !file_exists(folder)) {
        throw Failure("cannot write '" + target + "': there is no such folder");
      }
    } catch (const Failure& failure) {
      throw collector::InvalidArgument(failure.what());
    }
    collector::write_snapshot_file(
        target, [&](auto to) { controller.snapshot(*recording, std::move(to)); });
    if (path != nullptr) *path = register_string(target)->c_str();
  });
}
