#include "protocol/variant_bytes.h"

#include <algorithm>
#include <array>

#include "upriver/error.h"

namespace upriver::variant {
namespace {

std::size_t KeyWidth(std::string_view metadata) { return (Unsigned(metadata, 0, 1) >> 6) + 1; }

/// Each value uses up one of `unspent_bytes`, and a primitive its payload too.
void Spend(const View& value, int depth, std::size_t& unspent_bytes) {
  constexpr int kDeepest = 1000;
  const std::size_t bytes = 1 + value.payload().size();
  if (depth > kDeepest || bytes > unspent_bytes) Damaged();
  unspent_bytes -= bytes;
  for (std::uint64_t i = 0; i < value.size(); ++i) Spend(value.At(i), depth + 1, unspent_bytes);
}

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

View::View(std::string_view metadata, std::string_view value) : metadata_(metadata) {
  // In the order of `Kind`. Those of binary data and a string are the bytes of its length.
  constexpr auto kFixedBytes =
      std::to_array<std::size_t>({0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17, 4, 8, 8, 4, 4, 4, 8, 8, 8, 16});
  const std::uint64_t first = Unsigned(value, 0, 1);
  const std::uint64_t header = first >> 2;
  if ((first & 3) == 0) {
    if (header >= kFixedBytes.size()) Damaged();
    kind_ = static_cast<Kind>(header);
    payload_ = Slice(value, 1, kFixedBytes[header]);
    if (kind_ == Kind::kBinary || kind_ == Kind::kString) payload_ = Slice(value, 5, Unsigned(value, 1, 4));
  } else if ((first & 3) == 1) {
    kind_ = Kind::kString;
    payload_ = Slice(value, 1, header);
  } else {
    members_.emplace(value);
    kind_ = members_->is_object() ? Kind::kObject : Kind::kArray;
  }
  encoded_ = {value.begin(), members_ ? members_->values().end() : payload_.end()};
}

View View::At(std::uint64_t i) const {
  const std::string_view values = members_.value().values();
  const std::uint64_t offset = members_.value().Offset(i);
  return {metadata_, Slice(values, offset, values.size() - offset)};
}

// Spark sorts names otherwise than the specification does, so neither order can be counted on.
std::optional<View> View::Find(std::string_view name) const {
  for (std::uint64_t i = 0; kind_ == Kind::kObject && i < size(); ++i) {
    if (Name(i) == name) return At(i);
  }
  return std::nullopt;
}

void View::CheckWhole() const {
  std::size_t unspent_bytes = encoded_.size();
  Spend(*this, 0, unspent_bytes);
}

std::size_t WidthOf(std::uint64_t number) {
  return number <= 0xFF ? 1 : number <= 0xFFFF ? 2 : number <= 0xFFFFFF ? 3 : 4;
}

void AppendUnsigned(std::string& out, std::uint64_t number, std::size_t width) {
  out.append(reinterpret_cast<const char*>(&number), width);
}

std::string Primitive(Kind kind, std::string_view payload) {
  return static_cast<char>(static_cast<int>(kind) << 2) + std::string(payload);
}

std::string EncodeBytes(std::string_view bytes, bool is_text) {
  constexpr std::size_t kLongestShortString = 63;
  if (is_text && bytes.size() <= kLongestShortString)
    return static_cast<char>(bytes.size() << 2 | 1) + std::string(bytes);
  std::string out = Primitive(is_text ? Kind::kString : Kind::kBinary);
  AppendUnsigned(out, bytes.size(), 4);
  return out += bytes;
}

std::string MembersHeader(std::span<const std::uint64_t> offsets, std::uint64_t total_bytes,
                          const std::vector<std::uint64_t>* ids) {
  const std::size_t is_large = offsets.size() > 0xFF ? 1 : 0;
  const std::size_t offset_width = WidthOf(total_bytes);
  const std::size_t id_width = ids == nullptr || ids->empty() ? 1 : WidthOf(std::ranges::max(*ids));
  const std::size_t header =
      (ids != nullptr ? is_large << 4 | (id_width - 1) << 2 : is_large << 2) | (offset_width - 1);
  std::string out(1, static_cast<char>(header << 2 | (ids != nullptr ? 2 : 3)));
  AppendUnsigned(out, offsets.size(), is_large != 0 ? 4 : 1);
  for (std::size_t i = 0; ids != nullptr && i < ids->size(); ++i) AppendUnsigned(out, (*ids)[i], id_width);
  for (const std::uint64_t offset : offsets) AppendUnsigned(out, offset, offset_width);
  AppendUnsigned(out, total_bytes, offset_width);
  return out;
}

}  // namespace upriver::variant
