#include "engine/queries.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/type.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/fork.h"
#include "base/text.h"
#include "engine/execution.h"
#include "engine/result_types.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"

namespace upriver {
namespace {

/// A stream, which unlike other sources can be planned only once.
class OneReading : public Source {
 public:
  explicit OneReading(const Stream& rows)
      : schema_(FromArrowSchema(*rows->schema())), rows_(ConformStream(rows)) {}

  const Type& schema() const override { return schema_; }
  std::int64_t EstimatedRows() const override { return 1; }
  /// It is read only by `SELECT *`.
  std::vector<Part> Plan(const std::vector<int>&, const Predicate&) const override {
    return {[rows = rows_] { return rows; }};
  }

 private:
  Type schema_;
  Stream rows_;
};

}  // namespace

/// A forked process starts a database of its own, with its own threads and spill folder.
class Engine {
 public:
  explicit Engine(ContextPtr context) : context_(std::move(context)) {}

  std::shared_ptr<Database> database() { return database_.Get(context_); }

 private:
  const ContextPtr context_;
  PerProcess<Database> database_;
};

struct Queries::Scope {
  Scope(std::shared_ptr<Database> database, ContextPtr context)
      : database(std::move(database)), context(std::move(context)), now(this->context->now()) {}
  Scope(const Scope&) = delete;
  ~Scope() {
    for (const std::string& table : tables) database->DropTable(table);
    for (const std::int64_t source : sources) database->scans().Remove(source);
  }

  std::int64_t Add(SourcePtr source) {
    home.Require();
    const std::lock_guard lock(mutex);
    return sources.emplace_back(database->scans().Add(std::move(source)));
  }

  std::shared_ptr<Execution> Prepare(const std::string& query, const std::string& select = {}) const {
    home.Require();
    return MakeProcessBound<Execution>(database, context, query, select);
  }

  const HomeProcess home;
  const std::shared_ptr<Database> database;
  const ContextPtr context;
  const Time now;
  std::mutex mutex;
  std::vector<std::int64_t> sources;
  std::vector<std::string> tables;
};

EnginePtr MakeEngine(const ContextPtr& context) { return std::make_shared<Engine>(context); }

Queries::Queries(EnginePtr engine, ContextPtr context)
    : scope_(MakeProcessBound<Scope>(engine->database(), std::move(context))) {}

const Zone& Queries::zone() const { return scope_->context->zone(); }

TranslateOptions Queries::translate_options() const {
  TranslateOptions options{.now = scope_->now, .zone = scope_->context->zone()};
  options.warn = [context = scope_->context](const std::string& message) { context->Warn(message); };
  options.describe = [queries = *this](const std::string& query) {
    const Batch rows = Collect(queries.Run("DESCRIBE " + query));
    const auto text = [&](int column, std::int64_t row) {
      return static_cast<const arrow::StringArray&>(*rows->column(column)).GetString(row);
    };
    std::vector<DescribedColumn> columns(rows->num_rows());
    for (std::int64_t row = 0; row < rows->num_rows(); ++row) columns[row] = {text(0, row), text(1, row)};
    // DESCRIBE calls a void an integer.
    const auto has_integer = [](const DescribedColumn& c) {
      return c.type.find("INTEGER") != std::string::npos;
    };
    if (std::ranges::none_of(columns, has_integer)) return columns;
    const Batch types = Collect(queries.Run(Format(
        "SELECT typeof(COLUMNS(q.*)) FROM (SELECT 1) LEFT JOIN (FROM ({}) LIMIT 0) AS q ON true", query)));
    for (int i = 0; i < types->num_columns(); ++i)
      columns.at(i).type = static_cast<const arrow::StringArray&>(*types->column(i)).GetString(0);
    return columns;
  };
  return options;
}

std::string Queries::Bind(SourcePtr source) const {
  const std::int64_t id = scope_->Add(source);
  if (!scope_->database->is_open() && scope_->context->threads() > 1) {
    // DuckDB starts while a table reads its list of files, which it keeps. If it cannot, the query says why.
    [[maybe_unused]] const auto started =
        std::async(std::launch::async, [this] { scope_->database->Connect(zone(), ""); });
    source->EstimatedRows();
  }
  return Format("{}({})", kScanFunction, id);
}

std::string Queries::Store(const Stream& rows) const {
  const auto source = std::make_shared<OneReading>(rows);
  return Materialize("SELECT * FROM " + Bind(source), source->schema());
}

std::string Queries::Materialize(const std::string& query, const Type& columns) const {
  static std::atomic<std::int64_t> last_table = 0;
  std::string table = Format("{}{}", kKeptRowsPrefix, ++last_table);
  const auto execution = scope_->Prepare(Format("CREATE TABLE {} AS {}", table, query), query);
  {
    // Noted first, so that the table is dropped even if a cancellation comes just after it is made.
    const std::lock_guard lock(scope_->mutex);
    scope_->tables.push_back(table);
  }
  execution->Start();
  while (execution->Fetch()) {
  }
  std::vector<std::string> voids;
  const auto is_void = [](const Field& field) { return field.type.kind == Type::kVoid; };
  for (const Field& field : columns.fields) {
    if (is_void(field) || AnyField(field.type, is_void))
      voids.push_back(Format("CAST({0} AS {1}) AS {0}", QuoteIdentifier(field.name), DuckDbType(field.type)));
  }
  return voids.empty() ? table : Format("(SELECT * REPLACE ({}) FROM {})", Join(voids), table);
}

Stream Queries::Run(const std::string& query) const {
  const auto execution = scope_->Prepare(query, query.starts_with("DESCRIBE ") ? "" : query);
  const ArrowSchemaPtr given = execution->schema();
  arrow::FieldVector fields = given->fields();
  std::vector<std::pair<int, Type>> conversions;
  const auto types = DeltaTypesOf(*execution);
  for (int i = 0; i < given->num_fields(); ++i) {
    if (!types[i]) continue;
    fields[i] = ToArrow(Field{fields[i]->name(), *types[i]});
    if (types[i]->kind >= Type::kVariant || !fields[i]->type()->Equals(given->field(i)->type())) {
      conversions.emplace_back(i, *types[i]);
    }
  }
  execution->Start();
  const ArrowSchemaPtr schema = arrow::schema(std::move(fields));
  // Unlike a lambda's captures, these have an order: the execution ends before the relations that it reads.
  struct OpenQuery {
    std::shared_ptr<Scope> scope;
    std::shared_ptr<Execution> execution;
  };
  return MakeStream(schema, [open = OpenQuery{scope_, execution}, schema, conversions]() -> Batch {
    open.scope->home.Require();
    const Batch batch = open.execution->Fetch();
    if (!batch) return nullptr;
    arrow::ArrayVector columns = batch->columns();
    for (const auto& [index, type] : conversions) columns[index] = Conform(columns[index], type);
    return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
  });
}

std::int64_t Queries::Number(const std::string& query) const {
  const Batch rows = Collect(Run(Format("SELECT coalesce(n::BIGINT, 0) FROM ({}) AS result(n)", query)));
  if (rows->num_rows() != 1)
    throw Error(ErrorCode::kInternal, "a query gave other than the one row expected");
  return static_cast<const arrow::Int64Array&>(*rows->column(0)).Value(0);
}

Type Queries::Describe(const std::string& query) const {
  const auto execution = scope_->Prepare(query);
  const auto types = DeltaTypesOf(*execution);
  Type schema{Type::kStruct};
  for (const auto& field : execution->schema()->fields()) {
    const auto& type = types[schema.fields.size()];
    schema.fields.push_back(type ? Field{field->name(), *type} : FromArrow(*field));
  }
  return schema;
}

Predicate Queries::FilterOf(const Type& schema, const std::string& condition,
                            const std::string& alias) const {
  const std::int64_t id = scope_->Add(BatchesSource(schema, {}));
  const std::string query =
      Format("SELECT * FROM {}({}) AS {} WHERE {}", kScanFunction, id, QuoteIdentifier(alias), condition);
  return scope_->Prepare(query)->NeedsOf(query)[id].predicate;
}

}  // namespace upriver
