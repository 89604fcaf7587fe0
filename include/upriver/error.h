#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace upriver {

enum class ErrorCode {
  kInvalidArgument,     ///< A reference, option, schema or input file that makes no sense.
  kNotFound,            ///< No such table, database, tag or input file.
  kAlreadyExists,       ///< A table, database or tag of that name exists.
  kVersionUnavailable,  ///< The version or time is out of range, or files that it needs are gone.
  kCorrupt,             ///< The table's own files are damaged.
  kUnsupported,         ///< A table feature or SQL construct that upriver lacks.
  kSql,                 ///< A statement that does not parse, bind or run.
  kConstraint,          ///< The change breaks a rule of the table.
  kDenied,              ///< Refused by read-only mode, a safety check or a permission.
  kConflict,            ///< Another change got in the way. Nothing was committed.
  kCommitUnknown,       ///< The commit may or may not have landed, or only some of a set's did.
  kStorage,             ///< The disk or object store failed.
  kCancelled,           ///< `Options::cancelled` said to stop. Nothing was committed.
  kInternal,            ///< A fault in upriver.
};

/// The one exception that upriver throws. `what()` names the cause and `hint()` the next step.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, std::string hint = {})
      : std::runtime_error(message), code_(code), hint_(std::move(hint)) {}

  ErrorCode code() const { return code_; }
  const std::string& hint() const { return hint_; }

 private:
  ErrorCode code_;
  std::string hint_;
};

}  // namespace upriver
