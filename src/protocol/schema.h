#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace upriver {

struct Field;

/// A Delta type. A table's schema is a struct.
struct Type {
  enum Kind {
    kVoid,
    kBoolean,
    kByte,
    kShort,
    kInteger,
    kLong,
    kFloat,
    kDouble,
    kDecimal,
    kString,
    kBinary,
    kDate,
    kTimestamp,
    kTimestampNtz,
    kVariant,
    kStruct,
    kArray,
    kMap,
  };

  Kind kind = kVoid;
  int precision = 0;
  int scale = 0;
  /// A struct's fields; an array's "element"; a map's "key" and "value".
  std::vector<Field> fields;

  /// What the log says of the type beyond the above. It is written back with it, and plays no part in
  /// comparing.
  struct Verbatim {
    std::string name;           ///< Of a primitive that we would spell otherwise, such as "varchar(10)".
    std::string other_members;  ///< Of a nested type's JSON object, as in `"a":1,"b":[]`.
    std::string udt_members;    ///< Of the user-defined type whose `sqlType` this is.
  } verbatim;

  static Type Struct(std::vector<Field> fields);
  static Type Array(Type element, bool contains_null = true);
  static Type Map(Type key, Type value, bool value_contains_null = true);

  bool is_nested() const { return kind >= kStruct; }
  /// Such as Spark's ML vectors. We read one as its `sqlType`; for Spark it is a single value, whose parts
  /// have no column mapping, statistics or constraints.
  bool is_user_defined() const { return !verbatim.udt_members.empty(); }
  /// A struct whose fields are columns in their own right.
  bool has_columns() const { return kind == kStruct && !is_user_defined(); }
  bool is_integer() const { return kind >= kByte && kind <= kLong; }
  bool is_float() const { return kind == kFloat || kind == kDouble; }
  bool is_numeric() const { return kind >= kByte && kind <= kDecimal; }

  /// The field of this name in any letter case, or null.
  const Field* Find(std::string_view name) const;
  Field* Find(std::string_view name);
  /// Like `Find`, but throws an error that lists the fields.
  const Field& Get(std::string_view name) const;

  bool operator==(const Type&) const;
};

struct Field {
  std::string name;
  Type type;
  bool nullable = true;
  /// Each value is JSON text, so that keys we do not know survive a rewrite.
  std::map<std::string, std::string> metadata;
  std::string other_members;  ///< Of its JSON object.

  std::optional<std::string> Text(const std::string& key) const;
  std::optional<std::int64_t> Number(const std::string& key) const;
  void SetText(const std::string& key, std::string_view value);

  bool operator==(const Field&) const = default;
};

// Keys of `Field::metadata`.
inline const std::string kCommentKey = "comment";
inline const std::string kPhysicalNameKey = "delta.columnMapping.physicalName";
inline const std::string kColumnIdKey = "delta.columnMapping.id";
inline const std::string kInvariantKey = "delta.invariants";
inline const std::string kGenerationKey = "delta.generationExpression";
inline const std::string kTypeChangesKey = "delta.typeChanges";
inline const std::string kIdentityStartKey = "delta.identity.start";
inline const std::string kIdentityStepKey = "delta.identity.step";
inline const std::string kIdentityMarkKey = "delta.identity.highWaterMark";
inline const std::string kIdentityExplicitKey = "delta.identity.allowExplicitInsert";
inline const std::string kDefaultKey = "CURRENT_DEFAULT";
/// The declared type of a string column with a length, such as "varchar(10)".
inline const std::string kCharVarcharKey = "__CHAR_VARCHAR_TYPE_STRING";

/// Reads and writes a `schemaString`.
Type ParseSchema(std::string_view json);
std::string SchemaJson(const Type& schema);
std::string FieldJson(const Field& field);

/// Spark's spelling: "bigint", "decimal(10,2)", "array<string>".
std::string TypeName(const Type& type);

/// Whether the types are the same, leaving aside nullability and metadata.
bool SameShape(const Type& a, const Type& b);
/// Whether the typeWidening feature allows this change of a primitive type.
bool IsWidening(const Type& from, const Type& to);

/// Whether a column, or a field reached from one through structs alone, is NOT NULL. Spark enforces just
/// those.
bool HasNotNullField(const Type& type);

/// Whether `test` holds for a field at any depth, the children of arrays and maps included.
template <typename Test>
bool AnyField(const Type& type, const Test& test) {
  for (const Field& field : type.fields) {
    if (test(field) || AnyField(field.type, test)) return true;
  }
  return false;
}

}  // namespace upriver
