#include "write/append.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/text.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "write/change_writer.h"
#include "write/value_rules.h"

namespace upriver {
namespace {

/// One relation through which any number of rows pass, a run of batches at a time.
struct Window : Source {
  const Type& schema() const override { return rows->schema(); }
  std::int64_t EstimatedRows() const override { return rows->EstimatedRows(); }
  std::vector<Part> Plan(const std::vector<int>& columns, const Predicate& predicate) const override {
    return rows->Plan(columns, predicate);
  }

  SourcePtr rows;
};

/// Fills in omitted columns, and checks rows, by the table's expressions.
class Evaluator {
 public:
  Evaluator(DefinitionPtr definition, Queries queries, const arrow::Schema& given,
            std::vector<RowCheck> checks)
      : definition_(std::move(definition)), queries_(std::move(queries)), checks_(std::move(checks)) {
    std::ranges::move(RowChecksOf(*definition_), std::back_inserter(checks_));
    for (const Field& field : definition_->schema().fields) {
      if (given.GetFieldIndex(field.name) >= 0) continue;
      const std::string as = " AS " + QuoteIdentifier(field.name);
      if (field.metadata.contains(kDefaultKey)) defaults_.push_back(DefaultSql(field, queries_) + as);
      if (field.metadata.contains(kGenerationKey))
        generated_.push_back(GeneratedSql(field, *definition_, queries_) + as);
    }
  }

  bool is_needed() const { return !checks_.empty() || !defaults_.empty(); }

  std::vector<Batch> Evaluate(std::vector<Batch> batches) {
    window_->rows = BatchesSource(definition_->schema(), batches);
    if (relation_.empty()) relation_ = queries_.Bind(window_);
    std::string filled = relation_;
    for (const auto* values : {&defaults_, &generated_}) {
      if (!values->empty()) filled = Format("(SELECT * REPLACE ({}) FROM {})", Join(*values), filled);
    }
    if (filled != relation_) {
      const ArrowSchemaPtr schema = batches[0]->schema();
      batches = Drain(queries_.Run("SELECT * FROM " + filled));
      for (Batch& batch : batches) batch = Conform(batch, definition_->schema(), schema);
      window_->rows = BatchesSource(definition_->schema(), batches);
    }
    RequireChecks(checks_, *definition_, queries_, relation_);
    return batches;
  }

 private:
  DefinitionPtr definition_;
  Queries queries_;
  std::vector<RowCheck> checks_;
  std::vector<std::string> defaults_;
  std::vector<std::string> generated_;
  std::shared_ptr<Window> window_ = std::make_shared<Window>();
  std::string relation_;
};

Stream Evaluated(Stream rows, Evaluator evaluator) {
  constexpr std::int64_t kRunBytes = 32 << 20;
  const ArrowSchemaPtr schema = rows->schema();
  return Concatenate(schema, [schema, rows = std::move(rows), evaluator = std::move(evaluator)]() mutable {
    std::vector<Batch> run;
    for (std::int64_t bytes = 0; bytes < kRunBytes;) {
      Batch batch = Next(rows);
      if (!batch) break;
      bytes += BytesOf(batch);
      run.push_back(std::move(batch));
    }
    return run.empty() ? nullptr : StreamOf(schema, evaluator.Evaluate(std::move(run)));
  });
}

}  // namespace

Stream CompleteRows(const DefinitionPtr& definition, const Queries& queries, const Stream& rows,
                    IdentityValues* identity, std::vector<RowCheck> more_checks) {
  const ArrowSchemaPtr schema = ToArrowSchema(definition->schema());
  Stream whole = MakeStream(schema, [definition, schema, rows, identity]() -> Batch {
    Batch batch = Next(rows);
    if (!batch) return nullptr;
    batch = Conform(batch, definition->schema(), schema);
    if (identity != nullptr) return identity->Fill(batch);
    for (const Field& field : definition->schema().fields) {
      if (!IsIdentity(field) || batch->GetColumnByName(field.name)->null_count() == 0) continue;
      throw Error(ErrorCode::kUnsupported,
                  Format("cannot generate values of the identity column '{}' here", field.name),
                  "write to this table from a single process");
    }
    return batch;
  });
  Evaluator evaluator(definition, queries, *rows->schema(), std::move(more_checks));
  if (evaluator.is_needed()) whole = Evaluated(whole, std::move(evaluator));
  return MakeStream(schema, [definition, whole]() -> Batch {
    const Batch batch = Next(whole);
    return batch ? EnforceValueRules(*definition, batch) : nullptr;
  });
}

Appended WriteCompleteRows(const TableHandle& table, const DefinitionPtr& definition, const Stream& rows,
                           const std::vector<DataFile>& origins, bool with_feed, Actions& written) {
  DataWriter writer(table, definition, {});
  ChangeWriter changes(table, definition, true);
  for (const DataFile& file : origins) {
    writer.SpellPartitionsAs(file);
    changes.SpellPartitionsAs(file);
  }
  ProgressMeter progress(table.context(), "writing rows", 0);
  while (const Batch batch = Next(rows)) {
    writer.Write(batch);
    if (with_feed) changes.Write(batch, "insert");
    progress.Advance(batch->num_rows());
  }

  Appended appended{.rows = writer.rows()};
  for (DataFile& file : writer.Finish()) {
    ++appended.files;
    appended.bytes += file.size_bytes;
    written.adds.push_back(std::move(file));
  }
  for (DataFile& file : changes.Finish()) {
    ++appended.change_files;
    written.change_files.push_back(std::move(file));
  }
  return appended;
}

void AddFileActions(Transaction& transaction, Actions written) {
  for (DataFile& file : written.removes) transaction.Remove(std::move(file));
  for (DataFile& file : written.adds) transaction.Add(std::move(file));
  for (DataFile& file : written.change_files) transaction.AddChangeFile(std::move(file));
}

Appended AppendRows(Transaction& transaction, const Queries& queries, const Stream& rows,
                    std::vector<RowCheck> more_checks, const std::vector<DataFile>& origins) {
  const DefinitionPtr definition = transaction.definition();
  IdentityValues identity(definition);
  Actions written;
  const Appended appended =
      WriteCompleteRows(transaction.table(), definition,
                        CompleteRows(definition, queries, rows, &identity, std::move(more_checks)), origins,
                        !transaction.actions().change_files.empty(), written);
  AddFileActions(transaction, std::move(written));
  transaction.Define(identity.Moved());
  return appended;
}

}  // namespace upriver
