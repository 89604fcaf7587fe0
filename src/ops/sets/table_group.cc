#include "ops/sets/table_group.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "compare/change_result.h"
#include "engine/queries.h"
#include "protocol/arrow_types.h"
#include "storage/local_folders.h"
#include "storage/places.h"
#include "table/ref_spelling.h"

namespace upriver {
namespace {

Error InTable(const std::string& label, const Error& error) {
  return {error.code(), Format("{}: {}", label, error.what()), error.hint()};
}

Error WithOutcome(const Error& error, const std::string& outcome) {
  return {error.code(), error.what(),
          error.hint().empty() ? outcome : Format("{} ({})", error.hint(), outcome)};
}

/// The table, with its name before each of its notices.
TableHandle Announcing(const TableHandle& table, const std::string& label) {
  Options options = table.context().options();
  if (!options.on_notice) return table;
  options.on_notice = [label, notify = options.on_notice](Severity severity, const std::string& text) {
    notify(severity, Format("{}: {}", label, text));
  };
  return table.For(table.context().With(std::move(options)));
}

Stream Labelled(const std::string& label, const Stream& rows) {
  const ArrowSchemaPtr schema = Unwrap(rows->schema()->AddField(0, arrow::field("table", arrow::utf8())));
  return MakeStream(schema, [=]() -> Batch {
    const Batch batch = Next(rows);
    if (!batch) return nullptr;
    std::vector<ArrayPtr> columns = batch->columns();
    columns.insert(columns.begin(),
                   Unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(label), batch->num_rows())));
    return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
  });
}

/// The same rows, with another name for a column of their own that is called `table`.
Stream MakingWayForLabel(const Context& context, const Stream& rows) {
  Type columns = WithOurColumns(context, FromArrowSchema(*rows->schema()), {{"table", {Type::kString}}});
  columns.fields.pop_back();
  const ArrowSchemaPtr schema = ToArrowSchema(columns);
  return MakeStream(schema, [=]() -> Batch {
    const Batch batch = Next(rows);
    return batch ? arrow::RecordBatch::Make(schema, batch->num_rows(), batch->columns()) : nullptr;
  });
}

/// In lower case, the names that have different types in different results. All integers are one type.
std::set<std::string> ColumnsOfMixedTypes(const std::vector<Stream>& results) {
  std::map<std::string, Type> types;
  std::set<std::string> mixed;
  for (const Stream& rows : results) {
    const Type columns = FromArrowSchema(*rows->schema());
    for (const Field& field : columns.fields) {
      const auto& [name, type] = *types.emplace(Lower(field.name), field.type).first;
      if (!SameShape(type, field.type) && !(type.is_integer() && field.type.is_integer())) mixed.insert(name);
    }
  }
  return mixed;
}

/// By its label, its full name, its location, or the last part of one of those.
bool GoesBy(const TableHandle& table, const std::string& label, const std::string& name) {
  if (table.name && (EqualsIgnoreCase(name, *table.name) || table.name->ends_with("." + Lower(name))))
    return true;
  return name == label || table.root().ends_with("/" + name) ||
         (name.find('/') != std::string::npos && IsSamePlace(NormalizeLocation(name), table.root()));
}

}  // namespace

TableGroup::TableGroup(ContextPtr context, const std::map<std::string, TableHandle>& found,
                       const std::map<std::string, Error>& failed, Matcher matcher)
    : context_(std::move(context)), is_pattern_(true), matcher_(std::move(matcher)) {
  for (const auto& [label, table] : found) {
    tables_.push_back(Announcing(table, label));
    labels_.push_back(label);
  }
  for (const auto& [label, error] : failed) failures_.push_back(InTable(label, error));
}

int TableGroup::Threads() const {
  constexpr int kMostTablesAtOnce = 16;
  return tables_.empty() ? 1 : std::min(tables_[0].io_threads(), kMostTablesAtOnce);
}

TableGroup TableGroup::For(const CallOptions& options) const {
  TableGroup other = *this;
  other.context_ = context_->For(options);
  for (std::size_t i = 0; i < size(); ++i) {
    other.tables_[i] = tables_[i].For(other.context_);
    if (is_pattern_) other.tables_[i] = Announcing(other.tables_[i], labels_[i]);
  }
  return other;
}

TableGroup TableGroup::Rehearsal() const {
  TableGroup other = *this;
  for (TableHandle& table : other.tables_) table = table.Rehearsal();
  return other;
}

Ref TableGroup::OneInstant(const Ref& ref) const {
  if (!is_pattern_) return ref;
  const ParsedRef parsed = ParseRef(ref, *context_);
  return std::holds_alternative<Time>(parsed) ? Ref(std::get<Time>(parsed)) : ref;
}

std::vector<std::vector<std::string>> TableGroup::Keys(const std::vector<std::string>& key,
                                                       const TableKeys& keys) const {
  std::vector<std::vector<std::string>> chosen(size(), key);
  for (const auto& [name, columns] : keys) {
    std::vector<std::string> matches;
    for (std::size_t i = 0; i < size(); ++i) {
      if (!GoesBy(tables_[i], labels_[i], name)) continue;
      chosen[i] = columns;
      matches.push_back(labels_[i]);
    }
    if (matches.size() == 1) continue;
    throw Error(ErrorCode::kInvalidArgument,
                Format("a key is given for {}, which is {}", name,
                       matches.empty() ? "not among the tables" : "any of " + upriver::Join(matches)),
                "name the table as the column `table` of `upriver detail` does");
  }
  return chosen;
}

Stream TableGroup::Read(const std::function<Stream(const TableHandle&)>& read,
                        const OnError& on_error) const {
  if (!is_pattern_) return read(tables_[0]);
  std::vector<Stream> results(size());
  std::vector<std::optional<Error>> errors(size());
  ParallelFor(size(), Threads(), [&](std::size_t i) {
    try {
      const Stream rows = read(tables_[i].Afresh());
      results[i] = StreamOf(rows->schema(), Drain(rows));
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      errors[i] = InTable(labels_[i], error);
    }
  });
  std::vector<Error> failures = failures_;
  for (const std::optional<Error>& error : errors) {
    if (error) failures.push_back(*error);
  }
  const Stream rows = Join(results);
  if (failures.empty()) return rows;
  if (on_error) {
    std::ranges::for_each(failures, on_error);
    return rows;
  }
  std::vector<std::string> lines;
  for (const Error& error : failures) lines.emplace_back(error.what());
  return MakeStream(rows->schema(), [rows, failure = Error(failures[0].code(), upriver::Join(lines, "\n"),
                                                           failures[0].hint())] {
    if (Batch batch = Next(rows)) return batch;
    throw Error(failure);
  });
}

TableGroup TableGroup::ForChange() const {
  if (!is_pattern_) return *this;
  if (!failures_.empty()) throw WithOutcome(failures_[0], "no table was changed");
  TableGroup group(context_, {}, {});
  // A table goes by the first of its names that is not a link.
  std::vector<std::string> places;
  std::map<std::string, std::size_t> kept;
  for (std::size_t i = 0; i < size(); ++i) {
    places.push_back(CanonicalLocation(tables_[i].root()));
    std::size_t& first = kept.emplace(places[i], i).first->second;
    if (IsLink(tables_[first].root()) && !IsLink(tables_[i].root())) first = i;
  }
  for (std::size_t i = 0; i < size(); ++i) {
    const TableHandle& table = tables_[i];
    if (kept.at(places[i]) != i) {
      table.context().Note("it is another name for a table of the set, which is changed once");
      continue;
    }
    Options options = table.context().options();
    if (options.memory_limit_bytes > 0) {
      constexpr std::int64_t kLeastBytes = 16 << 20;
      const std::int64_t share = std::max(options.memory_limit_bytes / std::ssize(tables_), kLeastBytes);
      options.memory_limit_bytes = std::min(options.memory_limit_bytes, share);
    }
    group.tables_.push_back(table.For(table.context().With(std::move(options))).Afresh());
    group.labels_.push_back(labels_[i]);
  }
  return group;
}

void TableGroup::ForEach(const std::function<void(std::size_t)>& work) const {
  if (!is_pattern_) return work(0);
  ParallelFor(size(), Threads(), [&](std::size_t i) {
    try {
      work(i);
    } catch (const Error& error) {
      throw WithOutcome(InTable(labels_[i], error), "no table was changed");
    }
  });
}

void TableGroup::Commit(const std::vector<StagedCommit>& commits,
                        const std::function<void(std::size_t, Version)>& on_landed) const {
  ForEach([&](std::size_t i) {
    if (is_pattern_ && commits[i].transaction) commits[i].transaction->RequireCommittable();
  });
  std::vector<std::string> landed;
  for (std::size_t i = 0; i < size(); ++i) {
    if (!commits[i].transaction) continue;
    try {
      const Version version = commits[i].Commit();
      landed.push_back(Format("{} as version {}", labels_[i], version));
      on_landed(i, version);
    } catch (const Error& error) {
      if (!is_pattern_) throw;
      if (landed.empty()) throw WithOutcome(InTable(labels_[i], error), "no other table was changed");
      // These two codes promise that nothing was committed.
      const bool promises = error.code() == ErrorCode::kConflict || error.code() == ErrorCode::kCancelled;
      throw Error(promises ? ErrorCode::kCommitUnknown : error.code(),
                  Format("{}: {}\nbefore that, these were committed: {}", labels_[i], error.what(),
                         upriver::Join(landed)),
                  "run the same command again to finish the other tables, with a fixed time in place of a "
                  "relative one");
    }
  }
}

Stream TableGroup::Join(const std::vector<Stream>& results) const {
  if (!is_pattern_) return results[0];
  std::vector<Stream> parts;
  for (std::size_t i = 0; i < size(); ++i) {
    if (results[i]) parts.push_back(Labelled(labels_[i], results[i]));
  }
  if (parts.empty()) return NoResult();
  return Concatenate(parts[0]->schema(), [parts, next = std::size_t{0}]() mutable {
    return next < parts.size() ? parts[next++] : nullptr;
  });
}

Stream TableGroup::JoinByName(const std::vector<Stream>& results) const {
  if (!is_pattern_) return results[0];
  const Queries queries(tables_[0]);
  std::vector<Stream> labelled;
  for (std::size_t i = 0; i < size(); ++i) {
    if (results[i])
      labelled.push_back(Labelled(labels_[i], MakingWayForLabel(tables_[i].context(), results[i])));
  }
  const std::set<std::string> mixed = ColumnsOfMixedTypes(labelled);
  std::vector<std::string> parts;
  for (const Stream& rows : labelled) {
    std::vector<std::string> columns;
    for (const std::string& name : rows->schema()->field_names()) {
      const std::string column = QuoteIdentifier(name);
      columns.push_back(mixed.contains(Lower(name)) ? Format("CAST({0} AS VARCHAR) AS {0}", column) : column);
    }
    parts.push_back(Format("SELECT {} FROM {}", upriver::Join(columns), queries.Store(rows)));
  }
  return queries.Run(upriver::Join(parts, " UNION ALL BY NAME "));
}

}  // namespace upriver
