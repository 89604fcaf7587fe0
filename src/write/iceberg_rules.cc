#include "write/iceberg_rules.h"

#include <simdjson.h>

#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "dialect/lexer.h"
#include "protocol/carried_types.h"
#include "protocol/features.h"
#include "protocol/iceberg_compat.h"
#include "protocol/statistics.h"

namespace upriver {
namespace {

bool IcebergHasType(const Type& type, int version) {
  if (IsGeospatial(type)) return version >= 3;
  if (type.kind == Type::kVoid || IsCarried(type)) return false;
  if (version == 1) return type.kind != Type::kArray && type.kind != Type::kMap;
  return !type.is_user_defined() && (type.kind != Type::kVariant || version >= 3);
}

/// The types are spelled as in a schema, and the change is one that Delta allows.
bool IcebergWidens(std::string_view from, std::string_view to) {
  if (from.starts_with("decimal")) return Trim(Split(from, ',').back()) == Trim(Split(to, ',').back());
  return from == "float" || to == "short" || to == "integer" || to == "long";
}

void FindForbiddenWidenings(const Field& field, std::set<std::string>& breaches) {
  const auto stored = field.metadata.find(kTypeChangesKey);
  if (stored == field.metadata.end()) return;
  simdjson::dom::parser parser;
  simdjson::dom::array changes;
  if (parser.parse(stored->second).get(changes) != simdjson::SUCCESS) return;
  for (const simdjson::dom::element change : changes) {
    std::string_view from;
    std::string_view to;
    if (change["fromType"].get(from) == simdjson::SUCCESS && change["toType"].get(to) == simdjson::SUCCESS &&
        !IcebergWidens(from, to)) {
      breaches.insert(Format("a change of type from {} to {}", from, to));
    }
  }
}

/// Such as 1, -2.5, 'a', NULL or DATE '2026-01-01'.
bool IsLiteralText(const std::string& text) {
  using Kind = Token::Kind;
  std::vector<Token> tokens = Tokenize(text);
  tokens.pop_back();
  if (tokens.empty() || tokens.size() > 2) return false;
  const Token& last = tokens.back();
  if (last.kind == Kind::kNumber) return tokens.size() == 1 || tokens[0].Is("-") || tokens[0].Is("+");
  if (last.kind == Kind::kString) return tokens.size() == 1 || tokens[0].kind == Kind::kWord;
  return tokens.size() == 1 && (last.Is("NULL") || last.Is("TRUE") || last.Is("FALSE"));
}

/// Each completes "it does not allow ...".
std::set<std::string> IcebergBreaches(const TableDefinition& table) {
  const int version = IcebergCompatVersion(table);
  std::set<std::string> breaches;
  if (version == 0) return breaches;
  const Properties& properties = table.properties();
  if ((version > 1 && IsEnabled(properties, kEnableIcebergCompatV1)) ||
      (version > 2 && IsEnabled(properties, kEnableIcebergCompatV2)))
    breaches.insert("another version of Iceberg compatibility");
  if (table.mapping() == ColumnMapping::kNone) breaches.insert("a table without column mapping");
  if (version == 1 && Supports(table.protocol(), "deletionVectors"))
    breaches.insert("the feature deletionVectors");
  if (version < 3 && table.writes_deletion_vectors()) breaches.insert(kEnableDeletionVectors);
  if (version == 3 && !table.preserves_row_ids()) breaches.insert("a table without row tracking");
  AnyField(table.schema(), [&](const Field& field) {
    if (!IcebergHasType(field.type, version)) breaches.insert("the type " + TypeName(field.type));
    FindForbiddenWidenings(field, breaches);
    if (const auto text = field.Text(kDefaultKey); version == 3 && text && !IsLiteralText(*text))
      breaches.insert(Format("the default {}, which is not a literal", *text));
    return false;
  });
  return breaches;
}

bool HasIcebergReaders(const TableDefinition& table) {
  return IcebergCompatVersion(table) > 0 || ConvertsTo(table.properties(), "iceberg");
}

}  // namespace

void RequireIcebergRules(const TableDefinition& table, const TableDefinition* origin,
                         const std::string& hint) {
  const std::set<std::string> old = origin != nullptr ? IcebergBreaches(*origin) : std::set<std::string>();
  std::vector<std::string> added;
  std::ranges::set_difference(IcebergBreaches(table), old, std::back_inserter(added));
  if (added.empty()) return;
  throw Error(ErrorCode::kUnsupported,
              Format("the table feature icebergCompatV{} does not allow {}", IcebergCompatVersion(table),
                     Join(added, ", or ")),
              hint);
}

void RequireIcebergPartitioning(const TableDefinition& before, const TableDefinition& after,
                                const std::string& hint) {
  const int version = IcebergCompatVersion(after);
  const std::vector<std::string>& old = before.metadata().partition_columns;
  const std::vector<std::string>& wanted = after.metadata().partition_columns;
  if (version == 0 || old.empty() || old == wanted) return;
  throw Error(
      ErrorCode::kUnsupported,
      Format("the table feature icebergCompatV{} does not allow a table partitioned by {} to become {}",
             version, Join(old), wanted.empty() ? "unpartitioned" : "partitioned by " + Join(wanted)),
      hint);
}

void RequireIcebergSwitch(const TableDefinition* before, const TableDefinition& after, bool keeps_files) {
  const int was = before != nullptr ? IcebergCompatVersion(*before) : 0;
  const int wanted = IcebergCompatVersion(after);
  if (keeps_files && wanted != 0 && wanted != was) {
    throw Error(
        ErrorCode::kUnsupported,
        Format("cannot turn on icebergCompatV{} for files that were written without it", wanted),
        "run REORG TABLE ... APPLY (UPGRADE UNIFORM) in Spark, or set it in CREATE OR REPLACE TABLE ... "
        "AS SELECT");
  }
  if (was == 3 && wanted != 3) {
    throw Error(ErrorCode::kUnsupported, "the table feature icebergCompatV3 cannot be turned off",
                Format("keep the property {} = true", kEnableIcebergCompatV3));
  }
  const bool was_so = before != nullptr && was == 0 && ConvertsTo(before->properties(), "iceberg");
  if (wanted == 0 && ConvertsTo(after.properties(), "iceberg") && !was_so) {
    throw Error(ErrorCode::kInvalidArgument, "UniForm needs Iceberg compatibility",
                Format("set {} = true, or unset {}", kEnableIcebergCompatV2, kUniversalFormats));
  }
}

void CompleteIcebergFiles(const TableHandle& table, const TableDefinition& definition,
                          std::vector<DataFile>& adds) {
  const int version = IcebergCompatVersion(definition);
  if (version == 0) return;
  std::vector<DataFile*> uncounted;
  for (DataFile& file : adds) {
    if (version < 3 && file.deleted_rows() > 0) {
      throw Error(ErrorCode::kUnsupported,
                  Format("the table feature icebergCompatV{} does not allow the deletion vector of {}",
                         version, file.path),
                  "nothing was committed; `upriver restore --where true` brings rows back in new files");
    }
    if (!StoredRows(file.stats)) uncounted.push_back(&file);
  }
  // A rehearsal has thrown away the files that it copied.
  if (table.is_rehearsal()) return;
  ParallelFor(uncounted.size(), table.io_threads(), [&](std::size_t i) {
    DataFile& file = *uncounted[i];
    file.stats = WithStoredRows(file.stats, table.files().CountStoredRows(file));
  });
}

void WarnOfStaleFormats(const TableHandle& table, const TableDefinition* before,
                        const TableDefinition& after) {
  const Context& context = table.context();
  const auto warn = [&](std::string_view format) {
    context.Warn(
        Format("upriver writes no {0} metadata, so {0} readers of {1} stay stale until an engine with "
               "UniForm converts the table, as it does after a commit of its own",
               format, table.root()));
  };
  if (ConvertsTo(after.properties(), "hudi")) warn("Hudi");
  if (before != nullptr && ConvertsTo(before->properties(), "iceberg") &&
      !ConvertsTo(after.properties(), "iceberg")) {
    context.Warn(
        Format("this turns UniForm off, so Iceberg readers of {} stay stale until it is turned on again",
               table.root()));
  } else if (HasIcebergReaders(after)) {
    warn("Iceberg");
  }
}

}  // namespace upriver
