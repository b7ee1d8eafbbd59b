// Warpscope's C++17 API, inline over warpscope.h. docs/api.md is the guide.
//
// Errors are thrown as warpscope::Error. Destructors, scopes and marks never throw.
// Define WARPSCOPE_DISABLE to compile scopes, marks and sessions away.
#ifndef WARPSCOPE_HPP
#define WARPSCOPE_HPP

#include <warpscope/error.hpp>
#include <warpscope/measure.hpp>
#include <warpscope/scope.hpp>
#include <warpscope/session.hpp>

#endif  // WARPSCOPE_HPP
