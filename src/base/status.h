#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <string_view>
#include <utility>

#include "upriver/error.h"

// The boundary between Arrow's Status and our Error. An Error that crosses into Arrow comes back unchanged.

namespace upriver {

/// Throws unless `status` is OK. `action` completes "cannot ...", and `code` is for failures of Arrow's own.
void Check(const arrow::Status& status, std::string_view action = {}, ErrorCode code = ErrorCode::kInternal);

template <typename T>
T Unwrap(arrow::Result<T> result, std::string_view action = {}, ErrorCode code = ErrorCode::kInternal) {
  if (!result.ok()) Check(result.status(), action, code);
  return std::move(result).ValueUnsafe();
}

/// Whether the error blames a table's files, rather than the store or the caller.
bool IsUnreadable(const Error& error);

/// For a `catch (...)` in code that Arrow calls.
arrow::Status CurrentExceptionAsStatus();

}  // namespace upriver
