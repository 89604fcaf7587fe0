#include "errors.h"
#include "session.h"

// The module is private: defaults and documentation are in
// ../upriver, and its types in _native.pyi there.
NB_MODULE(_native, module) {
  namespace python = upriver::python;
  // Other libraries keep results alive past the interpreter's end.
  nanobind::set_leak_warnings(false);
  module.attr("version") = upriver::LibraryVersion();
  python::TranslateErrors();
  python::BindRows(module);
  python::BindTable(module);
  python::BindSession(module);
  python::BindCluster(module);
  python::BindStages(module);
}
