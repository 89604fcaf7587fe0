#pragma once

#include <cstdint>
#include <string_view>

// Reads the encoding of VariantEncoding.md in apache/parquet-format. Damage throws kCorrupt.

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

}  // namespace upriver::variant
