#include "engine/vectors.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include <array>
#include <cstring>

#include "protocol/value.h"
#include "upriver/error.h"

namespace upriver {
namespace {

using duck::Api;

/// The rows of an array that go into one vector.
struct Range {
  const arrow::ArrayData& array;
  std::int64_t first;  ///< From the start of its buffers.
  std::int64_t count;

  template <typename T>
  const T* values(int buffer = 1) const {
    return array.GetValuesSafe<T>(buffer, first);
  }
  Range child(std::size_t index, std::int64_t from, std::int64_t length) const {
    return {*array.child_data[index], array.child_data[index]->offset + from, length};
  }
};

/// Null if every row is valid. DuckDB wants the fields of a NULL struct to be NULL too.
const std::uint64_t* FillValidity(duck::Vector* vector, const Range& rows, bool all_null,
                                  const std::uint64_t* parent) {
  const bool has_nulls = rows.array.MayHaveNulls();
  if (!has_nulls && !all_null && parent == nullptr) return nullptr;
  Api().vector_ensure_validity_writable(vector);
  std::uint64_t* words = Api().vector_get_validity(vector);
  const std::int64_t word_count = (rows.count + 63) / 64;
  if (all_null) {
    std::fill_n(words, word_count, 0);
  } else if (has_nulls) {
    arrow::internal::CopyBitmap(rows.array.buffers[0]->data(), rows.first, rows.count,
                                reinterpret_cast<std::uint8_t*>(words), 0);
  }
  for (std::int64_t i = 0; parent != nullptr && i < word_count; ++i) words[i] &= parent[i];
  return words;
}

template <typename To, typename From = To>
void FillNumbers(void* data, const Range& rows) {
  const auto* from = rows.array.buffers[1]->data() + rows.first * sizeof(From);
  if constexpr (sizeof(To) == sizeof(From)) {
    std::memcpy(data, from, rows.count * sizeof(To));
  } else {
    // Both are little-endian, so a narrower number is the start of a wider one.
    for (std::int64_t i = 0; i < rows.count; ++i)
      std::memcpy(static_cast<To*>(data) + i, from + i * sizeof(From), sizeof(To));
  }
}

void FillStrings(duck::String* strings, const Range& rows) {
  constexpr std::size_t kInlineBytes = 12;
  const auto* offsets = rows.values<std::int32_t>();
  const auto& buffer = rows.array.buffers[2];
  const char* bytes = buffer ? buffer->data_as<char>() : "";
  const std::int64_t size = buffer ? buffer->size() : 0;
  for (std::int64_t i = 0; i < rows.count; ++i) {
    const char* text = bytes + offsets[i];
    const auto length = static_cast<std::uint32_t>(offsets[i + 1] - offsets[i]);
    unsigned __int128 packed = 0;
    // A copy of fixed size, masked afterwards, is several times faster than one of the string's own.
    if (offsets[i] + std::int64_t{sizeof packed} <= size) {
      std::memcpy(&packed, text, sizeof packed);
    } else {
      std::memcpy(&packed, text, std::min<std::size_t>(length, kInlineBytes));
    }
    if (length < kInlineBytes) packed &= (static_cast<unsigned __int128>(1) << (8 * length)) - 1;
    packed = packed << 32 | length;
    std::memcpy(strings + i, &packed, sizeof packed);
    if (length > kInlineBytes) strings[i].pointer = text;
  }
}

void FillFromDictionary(duck::String* strings, const Range& rows) {
  const arrow::ArrayData& dictionary = *rows.array.dictionary;
  std::vector<duck::String> values(dictionary.length + 1);
  FillStrings(values.data(), {dictionary, dictionary.offset, dictionary.length});
  const auto* indices = rows.values<std::uint32_t>();
  const auto spare = static_cast<std::uint32_t>(dictionary.length);  // A NULL's index may be anything.
  for (std::int64_t i = 0; i < rows.count; ++i) strings[i] = values[std::min(indices[i], spare)];
}

/// Keeps the dictionary, so that DuckDB works on each distinct string once. Its last entry is the NULL.
void FillAsDictionary(duck::Vector* vector, const Range& rows) {
  const arrow::ArrayData& dictionary = *rows.array.dictionary;
  FillStrings(static_cast<duck::String*>(Api().vector_get_data(vector)),
              {dictionary, dictionary.offset, dictionary.length});
  const duck::Owned<duck::Selection> selection(Api().create_selection_vector(rows.count));
  std::uint32_t* indices = Api().selection_vector_get_data_ptr(selection.get());
  std::copy_n(rows.values<std::uint32_t>(), rows.count, indices);
  std::int64_t size = dictionary.length;
  if (rows.array.MayHaveNulls()) {
    static_cast<duck::String*>(Api().vector_get_data(vector))[size] = {};
    Api().vector_ensure_validity_writable(vector);
    arrow::bit_util::ClearBit(reinterpret_cast<std::uint8_t*>(Api().vector_get_validity(vector)), size);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      if (!arrow::bit_util::GetBit(rows.array.buffers[0]->data(), rows.first + i)) indices[i] = size;
    }
    ++size;
  }
  Api().make_dictionary(vector, size, selection.get(), rows.count);
}

void Fill(duck::Vector* vector, const Type& type, const Range& rows, const std::uint64_t* parent = nullptr);

void FillList(duck::Vector* vector, const Type& type, const Range& rows) {
  const auto* offsets = rows.values<std::int32_t>();
  auto* entries = static_cast<duck::ListEntry*>(Api().vector_get_data(vector));
  for (std::int64_t i = 0; i < rows.count; ++i) {
    entries[i] = {static_cast<duck::Index>(offsets[i] - offsets[0]),
                  static_cast<duck::Index>(offsets[i + 1] - offsets[i])};
  }
  const Range items = rows.child(0, offsets[0], offsets[rows.count] - offsets[0]);
  Api().list_vector_reserve(vector, items.count);
  Api().list_vector_set_size(vector, items.count);
  duck::Vector* child = Api().list_vector_get_child(vector);
  if (type.kind == Type::kArray) return Fill(child, type.fields[0].type, items);
  for (std::size_t i = 0; i < 2; ++i) {
    Fill(Api().struct_vector_get_child(child, i), type.fields[i].type,
         items.child(i, items.first, items.count));
  }
}

void Fill(duck::Vector* vector, const Type& type, const Range& rows, const std::uint64_t* parent) {
  if (rows.count == 0) return;
  const std::uint64_t* valid = FillValidity(vector, rows, type.kind == Type::kVoid, parent);
  const auto fill_field = [&](std::size_t to, const Type& field, std::size_t from) {
    Fill(Api().struct_vector_get_child(vector, to), field, rows.child(from, rows.first, rows.count), valid);
  };
  void* data = Api().vector_get_data(vector);
  switch (type.kind) {
    case Type::kVoid:
      return;
    case Type::kBoolean:
      for (std::int64_t i = 0; i < rows.count; ++i)
        static_cast<bool*>(data)[i] = arrow::bit_util::GetBit(rows.array.buffers[1]->data(), rows.first + i);
      return;
    case Type::kByte:
      return FillNumbers<std::int8_t>(data, rows);
    case Type::kShort:
      return FillNumbers<std::int16_t>(data, rows);
    case Type::kInteger:
    case Type::kFloat:
    case Type::kDate:
      return FillNumbers<std::int32_t>(data, rows);
    case Type::kLong:
    case Type::kDouble:
    case Type::kTimestamp:
    case Type::kTimestampNtz:
      return FillNumbers<std::int64_t>(data, rows);
    case Type::kDecimal:
      if (type.precision <= 4) return FillNumbers<std::int16_t, Int128>(data, rows);
      if (type.precision <= 9) return FillNumbers<std::int32_t, Int128>(data, rows);
      if (type.precision <= 18) return FillNumbers<std::int64_t, Int128>(data, rows);
      return FillNumbers<Int128>(data, rows);
    case Type::kString:
    case Type::kBinary:
      if (rows.array.dictionary) return FillFromDictionary(static_cast<duck::String*>(data), rows);
      return FillStrings(static_cast<duck::String*>(data), rows);
    case Type::kVariant:
      fill_field(0, {Type::kBinary}, 1);
      return fill_field(1, {Type::kBinary}, 0);
    case Type::kStruct:
      for (std::size_t i = 0; i < type.fields.size(); ++i) fill_field(i, type.fields[i].type, i);
      return;
    case Type::kArray:
    case Type::kMap:
      return FillList(vector, type, rows);
  }
}

}  // namespace

const Type& VariantInDuckDb() {
  static const Type kLayout = Type::Struct({{"value", {Type::kBinary}}, {"metadata", {Type::kBinary}}});
  return kLayout;
}

duck::Owned<duck::LogicalType> ToLogicalType(const Type& type) {
  using Id = duck::TypeId;
  using Owned = duck::Owned<duck::LogicalType>;
  if (type.kind == Type::kVariant) return ToLogicalType(VariantInDuckDb());
  if (type.kind == Type::kDecimal) return Owned(Api().create_decimal_type(type.precision, type.scale));
  if (!type.is_nested()) {
    // In the order of `Type::Kind`.
    constexpr std::array kIds = {Id::kNull,   Id::kBoolean, Id::kTinyint,     Id::kSmallint, Id::kInteger,
                                 Id::kBigint, Id::kFloat,   Id::kDouble,      Id::kNull,     Id::kVarchar,
                                 Id::kBlob,   Id::kDate,    Id::kTimestampTz, Id::kTimestamp};
    return Owned(Api().create_logical_type(kIds.at(type.kind)));
  }
  if (type.fields.empty()) {
    throw Error(ErrorCode::kUnsupported, "SQL cannot read a struct that has no fields",
                "use `upriver read` without --where");
  }
  std::vector<Owned> owned;
  std::vector<duck::LogicalType*> types;
  std::vector<const char*> names;
  for (const Field& field : type.fields) {
    types.push_back(owned.emplace_back(ToLogicalType(field.type)).get());
    names.push_back(field.name.c_str());
  }
  if (type.kind == Type::kArray) return Owned(Api().create_list_type(types[0]));
  if (type.kind == Type::kMap) return Owned(Api().create_map_type(types[0], types[1]));
  return Owned(Api().create_struct_type(types.data(), names.data(), types.size()));
}

void FillVector(duck::Vector* vector, const Type& type, const arrow::ArrayData& array, std::int64_t first,
                std::int64_t count) {
  const Range rows{array, array.offset + first, count};
  const bool repeats_values = array.dictionary && array.dictionary->length < count / 2;
  if (repeats_values && Api().make_dictionary != nullptr) return FillAsDictionary(vector, rows);
  Fill(vector, type, rows);
}

}  // namespace upriver
