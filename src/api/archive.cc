#include "upriver/table_set.h"

namespace upriver {

Stream Table::RetentionSummary(const RetentionOptions& /*options*/) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}

Stream Table::Archive(const std::string& /*destination*/, const ArchiveOptions& /*options*/) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}

Stream TableSet::RetentionSummary(const RetentionOptions& /*options*/) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}

Stream TableSet::Archive(const std::string& /*destination*/, const ArchiveOptions& /*options*/) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}

}  // namespace upriver
