#include "export/html.hpp"

#include "export/export_file.hpp"
#include "export/html/overview.hpp"
#include "export/html/page.hpp"
#include "export/html/timeline_data.hpp"

namespace warpscope::exports {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - at);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < count; ++i) {
      bits |= std::uint32_t{static_cast<unsigned char>(bytes[at + i])} << (16 - 8 * i);
    }
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= count ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

/// Base64 holds nothing that HTML could take for markup, whatever the names are.
std::string embedded(const std::string& id, std::string_view bytes) {
  return R"(<script type="application/octet-stream" id=")" + id + "\">" + base64(deflated(bytes)) +
         "</script>\n";
}

struct PackedTimeline {
  std::string scripts;
  std::vector<std::string> remarks;
};

/// The timeline is far smaller so, which leaves room for making the overview.
PackedTimeline packed(const TimelineData& timeline) {
  return {
      embedded("timeline-data", timeline.json.text()) + embedded("column-data", timeline.columns),
      timeline.remarks};
}

}  // namespace

void write_html(const analysis::Selection& selection, const std::string& path, bool overwrite,
                std::size_t max_events) {
  ExportFile file(selection.trace(), path, overwrite);
  report::Reports reports(selection.trace(), selection.filter());
  KernelNames kernel_names(reports.summaries());
  const PackedTimeline timeline = packed(make_timeline_data(reports, kernel_names, max_events));
  file.write(kPageBeforeData);
  file.write(
      embedded("overview-data", overview_json(reports, kernel_names, timeline.remarks).text()));
  file.write(timeline.scripts);
  file.write(kPageAfterData);
  file.close();
}

}  // namespace warpscope::exports
