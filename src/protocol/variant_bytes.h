#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Reads and writes the encoding of VariantEncoding.md in apache/parquet-format. Damage throws kCorrupt.

namespace upriver::variant {

[[noreturn]] void Damaged();
std::string_view Slice(std::string_view bytes, std::size_t at, std::size_t size);
std::uint64_t Unsigned(std::string_view bytes, std::size_t at, std::size_t size);

/// The dictionary of field names, in a variant's `metadata`.
std::uint64_t KeyCount(std::string_view metadata);
std::string_view Key(std::string_view metadata, std::uint64_t id);

/// The members of an object or an array.
class Members {
 public:
  explicit Members(std::string_view value);

  bool is_object() const { return id_width_ > 0; }
  std::uint64_t size() const { return size_; }
  std::uint64_t KeyId(std::uint64_t i) const;
  /// Where a member starts in `values()`. Members need not lie in their order.
  std::uint64_t Offset(std::uint64_t i) const;
  std::string_view values() const { return values_; }

 private:
  std::size_t id_width_ = 0;
  std::size_t offset_width_ = 0;
  std::uint64_t size_ = 0;
  std::string_view ids_;
  std::string_view offsets_;
  std::string_view values_;
};

/// The primitives have the numbers that the encoding gives them. A short string is a string like any other.
enum class Kind {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kTimestamp,
  kTimestampNtz,
  kFloat,
  kBinary,
  kString,
  kTime,
  kTimestampNanos,
  kTimestampNtzNanos,
  kUuid,
  kObject,
  kArray,
};

/// A variant, or a value inside one. The bytes must outlive it.
class View {
 public:
  /// `value` may go on past the value's end.
  View(std::string_view metadata, std::string_view value);

  Kind kind() const { return kind_; }
  bool has_members() const { return kind_ >= Kind::kObject; }
  /// All of its bytes, and no others.
  std::string_view encoded() const { return encoded_; }
  /// Of a primitive, what follows its header and any length. A decimal's starts with its scale.
  std::string_view payload() const { return payload_; }

  /// How many members it has, if it is an object or an array.
  std::uint64_t size() const { return members_ ? members_->size() : 0; }
  std::string_view Name(std::uint64_t i) const { return Key(metadata_, members_.value().KeyId(i)); }
  View At(std::uint64_t i) const;
  /// Nothing unless it is an object with a member of that name.
  std::optional<View> Find(std::string_view name) const;

  /// Call this before walking through all of it. Members that shared their bytes could make a value of a few
  /// hundred bytes go on without end.
  void CheckWhole() const;

 private:
  std::string_view metadata_;
  Kind kind_ = Kind::kNull;
  std::string_view encoded_;
  std::string_view payload_;
  std::optional<Members> members_;
};

/// The fewest bytes, up to four, that hold the number.
std::size_t WidthOf(std::uint64_t number);
void AppendUnsigned(std::string& out, std::uint64_t number, std::size_t width);
std::string Primitive(Kind kind, std::string_view payload = {});
/// A string, or binary data.
std::string EncodeBytes(std::string_view bytes, bool is_text);
/// What comes before the members' values, which take `total_bytes`: of an object if there are `ids`, and else
/// of an array.
std::string MembersHeader(std::span<const std::uint64_t> offsets, std::uint64_t total_bytes,
                          const std::vector<std::uint64_t>* ids);

}  // namespace upriver::variant
