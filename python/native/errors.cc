#include "errors.h"

#include "upriver/error.h"

namespace upriver::python {
namespace {

namespace nb = nanobind;

const char* ClassOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return "InvalidArgumentError";
    case ErrorCode::kNotFound:
      return "NotFoundError";
    case ErrorCode::kAlreadyExists:
      return "AlreadyExistsError";
    case ErrorCode::kVersionUnavailable:
      return "VersionUnavailableError";
    case ErrorCode::kCorrupt:
      return "CorruptError";
    case ErrorCode::kUnsupported:
      return "UnsupportedError";
    case ErrorCode::kSql:
      return "SqlError";
    case ErrorCode::kConstraint:
      return "ConstraintError";
    case ErrorCode::kDenied:
      return "DeniedError";
    case ErrorCode::kConflict:
      return "ConflictError";
    case ErrorCode::kCommitUnknown:
      return "CommitUnknownError";
    case ErrorCode::kStorage:
      return "StorageError";
    case ErrorCode::kCancelled:
      return "CancelledError";
    case ErrorCode::kInternal:
      break;
  }
  return "InternalError";
}

void Translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object kind = nb::module_::import_("upriver.errors").attr(ClassOf(error.code()));
    PyErr_SetObject(kind.ptr(), kind(Text(error.what()), Text(error.hint())).ptr());
  }
}

}  // namespace

void TranslateErrors() { nb::register_exception_translator(Translate); }

nb::str Text(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

}  // namespace upriver::python
