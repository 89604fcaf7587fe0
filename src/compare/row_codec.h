#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/stream.h"
#include "base/time.h"
#include "protocol/schema.h"
#include "protocol/value.h"

namespace upriver {

/// Turns rows into bytes and back, so that rows of any schema are compared, sorted and spliced as strings.
/// Two rows have the same bytes only if they hold the same values: NULL equals NULL, NaN equals NaN, -0.0 is
/// not 0.0, and a map's entries count in their stored order. Bytes sort as their values do, NULL first, and
/// no row is a prefix of another. Thread-safe, and cheap to copy.
class RowCodec {
 public:
  /// The columns named in `key` are laid out first. With none named, the whole row is its own key.
  RowCodec(Type schema, const std::vector<std::string>& key);

  const Type& schema() const { return layout_->schema; }
  bool has_key() const { return layout_->has_key; }
  /// The columns in the order of `Cells`, and how many of them make the key.
  const std::vector<Field>& fields() const { return layout_->fields; }
  std::size_t key_columns() const { return layout_->key_columns; }
  /// The index in the schema of each of `fields()`.
  const std::vector<int>& order() const { return layout_->order; }

  /// A binary array, from a batch whose first columns are the schema's.
  ArrayPtr Encode(const arrow::RecordBatch& batch) const;
  /// The schema's columns, in its order.
  std::vector<ArrayPtr> Decode(std::span<const std::string> rows) const;

  // These take any bytes that start with a row.
  std::string_view Row(std::string_view bytes) const { return Prefix(bytes, fields().size()); }
  std::string_view Key(std::string_view bytes) const { return Prefix(bytes, key_columns()); }
  /// The cells of a row or of a key. Cells of one column can be exchanged between rows.
  std::vector<std::string_view> Cells(std::string_view row) const;

  /// For messages: a cell of column `index` of `fields()`, and a key as "id = 7, day = 2026-01-02".
  std::string CellText(std::size_t index, std::string_view cell, const Zone& zone) const;
  std::string KeyText(std::string_view row, const Zone& zone) const;

  static std::string_view NullCell();
  static bool IsNull(std::string_view cell);
  /// Of a cell that is neither NULL nor nested.
  static Value ValueOf(std::string_view cell, const Type& type);

 private:
  struct Layout {
    Type schema;
    std::vector<int> order;
    std::vector<Field> fields;
    std::size_t key_columns = 0;
    bool has_key = false;
  };

  std::string_view Prefix(std::string_view bytes, std::size_t cells) const;

  std::shared_ptr<const Layout> layout_;
};

/// Cuts long text between two characters, and ends it with an ellipsis.
std::string Abbreviate(std::string text, std::size_t most_bytes);

}  // namespace upriver
