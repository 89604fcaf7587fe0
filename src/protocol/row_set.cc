#include "protocol/row_set.h"

#include <roaring/roaring64.h>

namespace upriver {
namespace {

using namespace roaring::api;

const roaring64_bitmap_t* Bitmap(const std::shared_ptr<const void>& owner) {
  return static_cast<const roaring64_bitmap_t*>(owner.get());
}

}  // namespace

RowSet::RowSet(void* bitmap)
    : bitmap_(static_cast<roaring64_bitmap_t*>(bitmap),
              [](roaring64_bitmap_t* own) { roaring64_bitmap_free(own); }) {}

RowSet::RowSet() : RowSet(roaring64_bitmap_create()) {}

RowSet::RowSet(std::span<const std::int64_t> rows)
    : RowSet(roaring64_bitmap_of_ptr(rows.size(), reinterpret_cast<const std::uint64_t*>(rows.data()))) {}

RowSet RowSet::Range(std::int64_t begin, std::int64_t end) {
  roaring64_bitmap_t* bitmap = roaring64_bitmap_create();
  roaring64_bitmap_add_range(bitmap, begin, end);
  return RowSet(bitmap);
}

std::optional<RowSet> RowSet::Deserialize(std::string_view bytes) {
  roaring64_bitmap_t* bitmap = roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size());
  if (bitmap == nullptr) return std::nullopt;
  RowSet rows(bitmap);
  const char* reason = nullptr;
  if (!roaring64_bitmap_internal_validate(bitmap, &reason)) return std::nullopt;
  return rows;
}

std::string RowSet::Serialize() const {
  roaring64_bitmap_t* compact = roaring64_bitmap_copy(Bitmap(bitmap_));
  const RowSet owner(compact);
  roaring64_bitmap_run_optimize(compact);
  std::string bytes(roaring64_bitmap_portable_size_in_bytes(compact), '\0');
  roaring64_bitmap_portable_serialize(compact, bytes.data());
  return bytes;
}

std::int64_t RowSet::size() const {
  return static_cast<std::int64_t>(roaring64_bitmap_get_cardinality(Bitmap(bitmap_)));
}

std::int64_t RowSet::CountIn(std::int64_t begin, std::int64_t end) const {
  return static_cast<std::int64_t>(roaring64_bitmap_range_cardinality(Bitmap(bitmap_), begin, end));
}

std::vector<std::int64_t> RowSet::RowsIn(std::int64_t begin, std::int64_t end) const {
  std::vector<std::int64_t> rows(CountIn(begin, end));
  if (rows.empty()) return rows;
  auto* iterator = roaring64_iterator_create(Bitmap(bitmap_));
  roaring64_iterator_move_equalorlarger(iterator, begin);
  roaring64_iterator_read(iterator, reinterpret_cast<std::uint64_t*>(rows.data()), rows.size());
  roaring64_iterator_free(iterator);
  return rows;
}

RowSet RowSet::Union(const RowSet& other) const {
  return RowSet(roaring64_bitmap_or(Bitmap(bitmap_), Bitmap(other.bitmap_)));
}

RowSet RowSet::Without(const RowSet& other) const {
  return RowSet(roaring64_bitmap_andnot(Bitmap(bitmap_), Bitmap(other.bitmap_)));
}

}  // namespace upriver
