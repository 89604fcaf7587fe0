#pragma once

#include <string>
#include <utility>
#include <vector>

#include "protocol/table_definition.h"
#include "scan/source.h"

namespace upriver {

/// Tells which field of an earlier definition became which of a later one: by physical name, which follows a
/// rename; and by logical name where the table was replaced or lost its column mapping.
class Lineage {
 public:
  Lineage(const TableDefinition& earlier, const TableDefinition& later);

  /// The field of `earlier` that became this field of `later`, or null. Both are nested, and of one kind.
  const Field* Origin(const Type& earlier, const Type& later, std::size_t index) const;
  bool SameStorage(const Field& earlier, const Field& later) const;

 private:
  ColumnMapping earlier_mapping_;
  ColumnMapping later_mapping_;
  bool may_use_names_ = false;
};

/// `later`, with each column in the wider of its two types. A restore can have narrowed one.
DefinitionPtr WideEnoughFor(const TableDefinition& earlier, const DefinitionPtr& later);

/// How to read the rows of one version in the columns of another. Renamed columns are followed, narrower
/// types widened, added columns NULL and dropped ones left out, at any depth.
struct Alignment {
  Alignment(const TableDefinition& stored, const TableDefinition& wanted);

  /// For a diff: both versions in the later one's columns, each in the wider of its two types. A column whose
  /// types have nothing in common comes twice, the earlier one with `suffix` after its name.
  static std::pair<Alignment, Alignment> Both(const TableDefinition& earlier, const TableDefinition& later,
                                              const std::string& suffix);

  /// Adds a column that the scan gives under the same name.
  void PassThrough(const Field& field);
  /// Reads the column of `target` that has this field's name from the field, which had been dropped.
  void Adopt(const Field& stored);
  /// Throws unless the stored version, which is `version`, has each column of the key.
  void RequireKey(const std::vector<std::string>& key, Version version) const;
  /// Whether the stored version has this column of `target`.
  bool Has(std::size_t column) const;
  /// What the stored version lacks of that column: its name, or the paths of some fields within it.
  std::vector<std::string> AddedParts(std::size_t column) const;
  /// The stored version's columns that `target` lacks.
  std::vector<std::string> DroppedColumns() const;
  /// Whether a file that both versions hold may still give them different rows.
  bool reinterprets_files() const { return matches_by_name || revives_column || !clashes.empty(); }

  /// `rows`, which are of the stored version, in the columns of `target`.
  SourcePtr Apply(SourcePtr rows) const;
  /// A predicate on `target` as one on the stored version, no tighter.
  Predicate ToStored(const Predicate& predicate) const;

  Type target;
  /// `target` with each field named as in the stored version.
  Type source;
  /// The columns whose stored type cannot be read as the wanted one. Reading one throws kUnsupported.
  std::vector<std::string> clashes;
  bool matches_by_name = false;
  /// A column that the stored version had dropped is back, as after a restore.
  bool revives_column = false;

 private:
  Alignment(const TableDefinition& stored, const TableDefinition& wanted, Type columns);

  Type stored_;
};

}  // namespace upriver
