#pragma once

namespace warpscope::exports {

/// Generated from lib/export/page.
extern const char* const kPageBeforeData;
extern const char* const kPageAfterData;

}  // namespace warpscope::exports
