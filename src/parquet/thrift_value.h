#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace upriver {

/// A value of Parquet's metadata with all of its fields, known to us or not. Parquet's own classes can read a
/// footer but not put one together from the parts of others. Damage throws kCorrupt.
struct ThriftValue {
  /// Reads the struct that `bytes` start with, and takes it off them.
  static ThriftValue Take(std::string_view& bytes);
  std::string Serialize() const;

  static ThriftValue Int32(std::int64_t number);
  static ThriftValue Int64(std::int64_t number);
  static ThriftValue Text(std::string text);
  static ThriftValue Struct();
  static ThriftValue ListOfStructs(std::vector<ThriftValue> items);

  // The fields of a struct, by their numbers.
  const ThriftValue* Find(int field) const;
  const ThriftValue& At(int field) const;
  ThriftValue& At(int field);
  std::int64_t NumberOr(int field, std::int64_t absent) const;
  ThriftValue& Set(int field, ThriftValue value);
  void Erase(int field);

  bool operator==(const ThriftValue&) const = default;

  std::int8_t type = 0;       ///< As Thrift numbers them.
  std::int8_t item_type = 0;  ///< Of a list.
  std::int16_t id = 0;        ///< Of a struct's field.
  std::int64_t number = 0;    ///< An integer, a boolean, or the bits of a double.
  std::string bytes;
  std::vector<ThriftValue> items;  ///< Of a list, or the fields of a struct.
};

}  // namespace upriver
