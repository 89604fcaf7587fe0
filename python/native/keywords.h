#pragma once

#include <nanobind/nanobind.h>

#include "base/text.h"

namespace upriver::python {

/// Moves keyword arguments into the fields of a struct, and refuses those that are left.
class Keywords {
 public:
  explicit Keywords(const nanobind::dict& given) { left_.update(given); }

  template <typename T>
  Keywords& Take(const char* name, T& field) {
    const nanobind::object value = left_.attr("pop")(name, nanobind::none());
    if (value.is_none() || nanobind::try_cast(value, field)) return *this;
    throw nanobind::type_error(Format("{} has the wrong type", name).c_str());
  }

  void End() const {
    if (left_.empty()) return;
    throw nanobind::type_error(Format("unknown option {}", nanobind::repr(left_.keys()[0]).c_str()).c_str());
  }

 private:
  nanobind::dict left_;
};

}  // namespace upriver::python
