#include "protocol/variant_bytes.h"

#include "upriver/error.h"

namespace upriver::variant {
namespace {

std::size_t KeyWidth(std::string_view metadata) { return (Unsigned(metadata, 0, 1) >> 6) + 1; }

}  // namespace

void Damaged() {
  throw Error(ErrorCode::kCorrupt, "a variant value is damaged, or has a type that upriver does not know",
              "--format parquet and --format arrow give its bytes");
}

std::string_view Slice(std::string_view bytes, std::size_t at, std::size_t size) {
  if (at > bytes.size() || size > bytes.size() - at) Damaged();
  return bytes.substr(at, size);
}

std::uint64_t Unsigned(std::string_view bytes, std::size_t at, std::size_t size) {
  std::uint64_t value = 0;
  Slice(bytes, at, size).copy(reinterpret_cast<char*>(&value), size);
  return value;
}

std::uint64_t KeyCount(std::string_view metadata) { return Unsigned(metadata, 1, KeyWidth(metadata)); }

std::string_view Key(std::string_view metadata, std::uint64_t id) {
  const std::size_t width = KeyWidth(metadata);
  const std::uint64_t count = KeyCount(metadata);
  if (id >= count) Damaged();
  const std::uint64_t start = Unsigned(metadata, 1 + (id + 1) * width, width);
  const std::uint64_t end = Unsigned(metadata, 1 + (id + 2) * width, width);
  return Slice(metadata, 1 + (count + 2) * width + start, end - start);
}

Members::Members(std::string_view value) {
  const std::uint64_t first = Unsigned(value, 0, 1);
  const std::uint64_t header = first >> 2;
  if ((first & 3) < 2) Damaged();
  const bool is_object = (first & 3) == 2;
  id_width_ = is_object ? (header >> 2 & 3) + 1 : 0;
  offset_width_ = (header & 3) + 1;
  const std::size_t size_width = (header & (is_object ? 16 : 4)) != 0 ? 4 : 1;
  size_ = Unsigned(value, 1, size_width);
  ids_ = Slice(value, 1 + size_width, size_ * id_width_);
  offsets_ = Slice(value, 1 + size_width + ids_.size(), (size_ + 1) * offset_width_);
  values_ = Slice(value, 1 + size_width + ids_.size() + offsets_.size(), Offset(size_));
}

std::uint64_t Members::KeyId(std::uint64_t i) const { return Unsigned(ids_, i * id_width_, id_width_); }

std::uint64_t Members::Offset(std::uint64_t i) const {
  return Unsigned(offsets_, i * offset_width_, offset_width_);
}

}  // namespace upriver::variant
