#include "session.h"

namespace upriver::python {

void BindBranches(nanobind::class_<PyTable>&, nanobind::class_<PyTableSet>&) {}

}  // namespace upriver::python
