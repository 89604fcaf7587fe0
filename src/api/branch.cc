#include "upriver/table_set.h"

namespace upriver {

Stream Table::CreateBranch(const std::string&, const BranchOptions&) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}
Stream Table::DropBranch(const std::string&, bool) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}
Stream Table::Branches() const { throw Error(ErrorCode::kUnsupported, "not written yet"); }
Stream Table::MergeBranch(const std::string&, const MergeOptions&) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}
Stream TableSet::CreateBranch(const std::string&, const BranchOptions&) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}
Stream TableSet::DropBranch(const std::string&, bool) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}
Stream TableSet::Branches() const { throw Error(ErrorCode::kUnsupported, "not written yet"); }
Stream TableSet::MergeBranch(const std::string&, const MergeOptions&) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}
Stream Table::DiffBranch(const std::string&, const DiffOptions&) const {
  throw Error(ErrorCode::kUnsupported, "not written yet");
}
Table Table::Branch(const std::string&) const { throw Error(ErrorCode::kUnsupported, "not written yet"); }

}  // namespace upriver
