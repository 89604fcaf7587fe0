#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace upriver::python {

/// Makes each `Error` the exception of its code's class in `upriver.errors`.
void TranslateErrors();

/// Tables and paths may hold bytes that are not UTF-8, which are spelled out.
nanobind::str Text(std::string_view bytes);

}  // namespace upriver::python
