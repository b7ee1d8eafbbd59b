#pragma once

namespace warpscope::compare {

/// The value that Student's t exceeds with probability `tail`, which must be below 0.5. The
/// degrees of freedom need not be whole.
double student_quantile(double tail, double degrees);

}  // namespace warpscope::compare
