// One function for each report. reports.cpp names them.
#pragma once

#include "report/reports.hpp"

namespace warpscope::report {

Table kernels_report(Reports& reports);
Table transfers_report(Reports& reports);
Table api_report(Reports& reports);
Table ranges_report(Reports& reports);

}  // namespace warpscope::report
