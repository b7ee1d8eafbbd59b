#include "compare/student.hpp"

#include <cmath>

namespace warpscope::compare {
namespace {

/// The regularised incomplete beta function, by its series with positive terms,
/// taken from the side on which it converges quickly.
double incomplete_beta(double x, double a, double b) {
  if (x > (a + 1) / (a + b + 2)) return 1 - incomplete_beta(1 - x, b, a);
  double sum = 1;
  double term = 1;
  for (int n = 0; term > sum * 1e-13; ++n) {
    term *= x * (a + b + n) / (a + 1 + n);
    sum += term;
  }
  const double log_beta = std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b);
  return std::exp(a * std::log(x) + b * std::log1p(-x) - log_beta) * sum / a;
}

double upper_tail(double t, double degrees) {
  return incomplete_beta(degrees / (degrees + t * t), degrees / 2, 0.5) / 2;
}

}  // namespace

double student_quantile(double tail, double degrees) {
  // Bisection on the logarithm, since one degree of freedom puts quantiles in the millions.
  double low = 1e-6;
  double high = 1e15;
  while (high > low * (1 + 1e-7)) {
    const double middle = std::sqrt(low * high);
    (upper_tail(middle, degrees) > tail ? low : high) = middle;
  }
  return high;
}

}  // namespace warpscope::compare
