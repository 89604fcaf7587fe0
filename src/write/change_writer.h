#pragma once

#include <string>
#include <vector>

#include "write/data_writer.h"

namespace upriver {

/// Writes change data files. Not thread-safe.
class ChangeWriter {
 public:
  ChangeWriter(TableHandle table, DefinitionPtr definition, bool parallel);

  /// The batch starts with the table's columns. `change_type` is `insert`, `update_preimage` and so on.
  void Write(const Batch& batch, const std::string& change_type);
  void SpellPartitionsAs(const DataFile& source) { writer_.SpellPartitionsAs(source); }
  std::vector<DataFile> Finish() { return writer_.Finish(); }

 private:
  std::size_t columns_;
  Field type_field_{"_change_type", {Type::kString}};
  DataWriter writer_;
};

}  // namespace upriver
