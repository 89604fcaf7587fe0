#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "protocol/value.h"
#include "protocol/variant_bytes.h"

namespace upriver::dialect {

struct EncodedVariant {
  std::string metadata;
  std::string value;
};

/// Writes one variant in the very bytes that Spark would, since a diff compares variants by their bytes. It
/// throws kSql for a name that an object has twice, and past Spark's limit on size.
class VariantBuilder {
 public:
  /// An object or an array that is being written.
  struct Container {
    struct Member {
      std::uint64_t name_id;
      std::uint64_t offset;
    };
    bool is_object;
    std::size_t start;
    std::vector<Member> members;
  };

  /// A primitive, as `variant::Primitive` or `variant::EncodeBytes` gives it.
  void AddEncoded(std::string_view primitive);
  void AddInteger(std::int64_t value);
  void AddDecimal(Int128 unscaled, int scale);
  /// A valid JSON number, as an integer if it is one, else as a decimal if one holds it, else as a double.
  void AddJsonNumber(std::string_view number);
  /// `value` must have been checked whole.
  void AddCopy(const variant::View& value);

  Container Open(bool is_object) const { return {is_object, value_.size(), {}}; }
  /// Comes before each member's value. An array ignores the name.
  void BeginMember(Container& container, std::string_view name);
  void Close(Container& container);

  EncodedVariant Finish();

 private:
  std::string value_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::uint64_t> name_ids_;
};

/// The order of an object's names in Spark, which is that of their UTF-16 code units.
bool ComesFirstInJava(std::string_view a, std::string_view b);

}  // namespace upriver::dialect
