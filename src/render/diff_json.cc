#include "render/diff_json.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/value_text.h"
#include "protocol/arrow_types.h"

namespace upriver {
namespace {

/// Always, since a plain name such as `null` may be a keyword.
std::string Backticked(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

std::string SparkString(std::string_view text) {
  std::string quoted = "'";
  for (const unsigned char c : text) {
    if (c < ' ' || c == 0x7F) {
      quoted += Format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += static_cast<char>(c);
  }
  return quoted + "'";
}

std::string SparkBinary(const arrow::Array& array, std::int64_t row) {
  std::string digits;
  for (const unsigned char c : static_cast<const arrow::BinaryArray&>(array).GetView(row)) {
    digits += Format("{:02X}", static_cast<int>(c));
  }
  return Format("X'{}'", digits);
}

/// Spark SQL that holds for just this value of the column. Nothing for a value that has no literal.
std::optional<std::string> EqualsCondition(const Field& field, const arrow::Array& array, std::int64_t row) {
  const std::string name = Backticked(field.name);
  if (array.IsNull(row)) return name + " IS NULL";
  const Type& type = field.type;
  if (type.is_nested() || type.kind == Type::kVariant) return std::nullopt;
  if (type.kind == Type::kBinary) return Format("{} = {}", name, SparkBinary(array, row));
  const std::string text = ValueText(array, row, Zone());
  if (PageText(text) != text) return std::nullopt;
  if (type.kind == Type::kString) return Format("{} = {}", name, SparkString(text));
  if (type.is_integer() || type.kind == Type::kBoolean) return Format("{} = {}", name, text);
  return Format("{} = CAST('{}' AS {})", name, text, TypeName(type));
}

/// Decoded changes. Change `i` has its earlier image in row `2i` and its later in row `2i + 1`.
class ChangeImages {
 public:
  ChangeImages(const RowCodec& codec, std::span<const RowChange> changes, const Zone& zone)
      : codec_(codec), changes_(changes), zone_(zone) {
    std::vector<std::string> images;
    for (const RowChange& change : changes) {
      images.push_back(change.before ? *change.before : *change.after);
      images.push_back(change.after ? *change.after : *change.before);
    }
    const std::vector<ArrayPtr> decoded = codec.Decode(images);
    for (std::size_t column = 0; column < decoded.size(); ++column) {
      fields_.push_back(ToArrow(codec.fields()[column]));
      columns_.push_back(decoded[codec.order()[column]]);
    }
  }

  PageJson Row(std::int64_t index) const {
    const RowChange& change = changes_[index];
    const std::int64_t after = 2 * index + 1;
    const std::optional<std::int64_t> counterpart = CounterpartOf(index);
    PageJson cells = PageJson::array();
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const arrow::Field& field = *fields_[column];
      const arrow::Array& values = *columns_[column];
      cells.push_back(counterpart ? DistinctCellJson(field, values, after, 2 * *counterpart, zone_)
                                  : CellJson(field, values, after, zone_));
    }
    PageJson row = {{"kind", change.before ? "delete" : "insert"},
                    {"count", change.count},
                    {"cells", std::move(cells)},
                    {"changes", PageJson::object()}};
    if (const auto where = KeyCondition(after)) row["where"] = PageText(*where);
    if (!change.before || !change.after) return row;

    row["kind"] = "update";
    const auto old_cells = codec_.Cells(*change.before);
    const auto new_cells = codec_.Cells(*change.after);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (old_cells[column] == new_cells[column]) continue;
      row["changes"][std::to_string(column)] =
          FieldChangesJson(*fields_[column], *columns_[column], after - 1, after, zone_);
    }
    return row;
  }

 private:
  /// With no key, an update is a delete and an insert. Rows come sorted, so if those two start alike they are
  /// neighbours. This gives the neighbour of the opposite kind that starts most like the row.
  std::optional<std::int64_t> CounterpartOf(std::int64_t index) const {
    if (codec_.has_key()) return std::nullopt;
    const RowChange& change = changes_[index];
    const std::string& row = change.before ? *change.before : *change.after;
    std::optional<std::int64_t> nearest;
    std::ptrdiff_t most_shared = 0;
    for (const std::int64_t other : {index - 1, index + 1}) {
      if (other < 0 || other == std::ssize(changes_)) continue;
      const auto& opposite = change.before ? changes_[other].after : changes_[other].before;
      if (!opposite) continue;
      const std::ptrdiff_t shared = std::ranges::mismatch(row, *opposite).in1 - row.begin();
      if (shared <= most_shared) continue;
      most_shared = shared;
      nearest = other;
    }
    return nearest;
  }

  std::optional<std::string> KeyCondition(std::int64_t row) const {
    if (!codec_.has_key()) return std::nullopt;
    std::vector<std::string> parts;
    for (std::size_t column = 0; column < codec_.key_columns(); ++column) {
      const auto part = EqualsCondition(codec_.fields()[column], *columns_[column], row);
      if (!part) return std::nullopt;
      parts.push_back(*part);
    }
    return Join(parts, " AND ");
  }

  const RowCodec& codec_;
  std::span<const RowChange> changes_;
  const Zone& zone_;
  arrow::FieldVector fields_;
  std::vector<ArrayPtr> columns_;
};

Type ColumnsOfDiff(const arrow::Schema& schema) {
  Type columns = FromArrowSchema(schema);
  columns.fields.pop_back();
  return columns;
}

}  // namespace

PageJson DiffSummaryJson(const RowCodec& codec, const ChangeCounts& counts) {
  PageJson columns = PageJson::array();
  for (std::size_t i = 0; i < codec.fields().size(); ++i) {
    const Field& field = codec.fields()[i];
    columns.push_back({{"name", PageText(field.name)},
                       {"type", PageText(TypeName(field.type))},
                       {"key", codec.has_key() && i < codec.key_columns()},
                       {"numeric", field.type.is_numeric()},
                       {"changed", counts.by_field[i]}});
  }
  return {{"columns", std::move(columns)},
          {"inserts", counts.inserts},
          {"updates", counts.updates},
          {"deletes", counts.deletes}};
}

PageJson DiffRowsJson(const RowCodec& codec, std::span<const RowChange> changes, const Zone& zone) {
  const ChangeImages images(codec, changes, zone);
  PageJson rows = PageJson::array();
  for (std::int64_t i = 0; i < std::ssize(changes); ++i) rows.push_back(images.Row(i));
  return rows;
}

StreamedChanges::StreamedChanges(Stream diff, const std::vector<std::string>& key)
    : diff_(std::move(diff)), codec_(ColumnsOfDiff(*diff_->schema()), key) {}

std::optional<RowChange> StreamedChanges::Next() {
  RowChange change;
  while (true) {
    while (!rows_ || next_row_ == rows_->length()) {
      const Batch batch = upriver::Next(diff_);
      if (!batch) return std::nullopt;
      rows_ = codec_.Encode(*batch);
      types_ = batch->columns().back();
      next_row_ = 0;
    }
    const std::string_view type = static_cast<const arrow::StringArray&>(*types_).GetView(next_row_);
    const std::string_view row = static_cast<const arrow::BinaryArray&>(*rows_).GetView(next_row_++);
    if (type == "delete" || type == "update_preimage") {
      change.before = row;
    } else {
      change.after = row;
    }
    if (type != "update_preimage") return change;
  }
}

}  // namespace upriver
