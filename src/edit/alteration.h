#pragma once

#include <string>

#include "edit/edit_plan.h"
#include "engine/queries.h"
#include "protocol/column_path.h"
#include "table/table_handle.h"
#include "write/stored_expressions.h"
#include "write/transaction.h"

namespace upriver {

/// Throws if the type of the field, or of its parts, is not ours to change.
void RequireAlterable(const Field& field);

/// One ALTER TABLE in progress: copies of the latest schema and metadata, to edit and then commit.
class Alteration {
 public:
  explicit Alteration(const TableHandle& table);

  const TableState& state() const { return *transaction_.read(); }
  const TableDefinition& before() const { return state().definition(); }
  Transaction& transaction() { return transaction_; }
  const Queries& queries() const { return plan_.queries; }

  /// The field at a path of `schema`, or for an empty path the schema itself as a field.
  Field& At(const ColumnPath& path);
  Type& schema() { return root_.type; }
  /// Its `schema_json` is not kept up to date.
  Metadata& metadata() { return metadata_; }

  /// A relation of the table's rows. A commit that changes them meanwhile becomes a conflict.
  std::string Rows();
  /// The plan that commits the edits. Throws unless the expressions that the table stores fit them.
  EditPlan Plan(std::string operation, JsonObject parameters);

  /// The plan of a statement that turns out to have nothing to do.
  EditPlan NoChange() { return std::move(plan_); }

 private:
  EditPlan plan_;
  Transaction& transaction_;
  Metadata metadata_;
  Field root_;
};

}  // namespace upriver
