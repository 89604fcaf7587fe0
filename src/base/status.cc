#include "base/status.h"

#include <new>

#include "base/text.h"

namespace upriver {
namespace {

struct ErrorDetail : arrow::StatusDetail {
  explicit ErrorDetail(Error cause) : error(std::move(cause)) {}
  const char* type_id() const override { return "upriver::Error"; }
  std::string ToString() const override { return error.hint(); }
  Error error;
};

}  // namespace

void Check(const arrow::Status& status, std::string_view action, ErrorCode code) {
  if (status.ok()) return;
  if (const auto* detail = dynamic_cast<const ErrorDetail*>(status.detail().get()))
    throw Error(detail->error);
  // A caller must not take this for a fault of the file that it was reading.
  if (status.IsOutOfMemory())
    throw Error(ErrorCode::kStorage, "out of memory: " + status.message(),
                "lower --memory-limit or --threads");
  throw Error(code, action.empty() ? status.message() : Format("cannot {}: {}", action, status.message()));
}

arrow::Status CurrentExceptionAsStatus() {
  try {
    throw;
  } catch (const Error& error) {
    return {arrow::StatusCode::IOError, error.what(), std::make_shared<ErrorDetail>(error)};
  } catch (const std::bad_alloc& error) {
    return {arrow::StatusCode::OutOfMemory, error.what()};
  } catch (const std::exception& error) {
    return {arrow::StatusCode::UnknownError, error.what()};
  }
}

bool IsUnreadable(const Error& error) {
  return error.code() == ErrorCode::kCorrupt || error.code() == ErrorCode::kVersionUnavailable ||
         error.code() == ErrorCode::kUnsupported || error.code() == ErrorCode::kNotFound;
}

}  // namespace upriver
