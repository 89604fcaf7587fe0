#include "parquet/thrift_value.h"

#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver {
namespace {

namespace wire = apache::thrift::protocol;
using ThriftBuffer = apache::thrift::transport::TMemoryBuffer;
using CompactProtocol = wire::TCompactProtocolT<ThriftBuffer>;

Error DamagedMetadata(std::string_view cause) {
  return {ErrorCode::kCorrupt, Format("its metadata is damaged: {}", cause)};
}

template <typename T>
T ReadAs(CompactProtocol& in, std::uint32_t (CompactProtocol::*read)(T&)) {
  T value{};
  (in.*read)(value);
  return value;
}

ThriftValue ReadThrift(CompactProtocol& in, wire::TType type) {
  const wire::TInputRecursionTracker depth(in);
  ThriftValue value{.type = static_cast<std::int8_t>(type)};
  wire::TType inner = wire::T_STOP;
  if (type == wire::T_BOOL) {
    value.number = ReadAs<bool>(in, &CompactProtocol::readBool) ? 1 : 0;
  } else if (type == wire::T_BYTE) {
    value.number = static_cast<std::uint8_t>(ReadAs(in, &CompactProtocol::readByte));
  } else if (type == wire::T_I16) {
    value.number = ReadAs(in, &CompactProtocol::readI16);
  } else if (type == wire::T_I32) {
    value.number = ReadAs(in, &CompactProtocol::readI32);
  } else if (type == wire::T_I64) {
    value.number = ReadAs(in, &CompactProtocol::readI64);
  } else if (type == wire::T_DOUBLE) {
    value.number = std::bit_cast<std::int64_t>(ReadAs(in, &CompactProtocol::readDouble));
  } else if (type == wire::T_STRING) {
    in.readBinary(value.bytes);
  } else if (type == wire::T_LIST) {
    std::uint32_t count = 0;
    in.readListBegin(inner, count);
    value.item_type = static_cast<std::int8_t>(inner);
    while (value.items.size() < count) value.items.push_back(ReadThrift(in, inner));
  } else if (type == wire::T_STRUCT) {
    std::string name;
    std::int16_t id = 0;
    in.readStructBegin(name);
    for (in.readFieldBegin(name, inner, id); inner != wire::T_STOP; in.readFieldBegin(name, inner, id))
      value.items.emplace_back(ReadThrift(in, inner)).id = id;
    in.readStructEnd();
  } else {
    throw DamagedMetadata("it holds a kind of value that Parquet does not use");
  }
  return value;
}

void WriteThrift(CompactProtocol& out, const ThriftValue& value) {
  const auto type = static_cast<wire::TType>(value.type);
  if (type == wire::T_BOOL) {
    out.writeBool(value.number != 0);
  } else if (type == wire::T_BYTE) {
    out.writeByte(static_cast<std::int8_t>(value.number));
  } else if (type == wire::T_I16) {
    out.writeI16(static_cast<std::int16_t>(value.number));
  } else if (type == wire::T_I32) {
    out.writeI32(static_cast<std::int32_t>(value.number));
  } else if (type == wire::T_I64) {
    out.writeI64(value.number);
  } else if (type == wire::T_DOUBLE) {
    out.writeDouble(std::bit_cast<double>(value.number));
  } else if (type == wire::T_STRING) {
    out.writeBinary(value.bytes);
  } else if (type == wire::T_LIST) {
    out.writeListBegin(static_cast<wire::TType>(value.item_type), value.items.size());
    for (const ThriftValue& item : value.items) WriteThrift(out, item);
  } else {
    out.writeStructBegin("");
    for (const ThriftValue& field : value.items) {
      out.writeFieldBegin("", static_cast<wire::TType>(field.type), field.id);
      WriteThrift(out, field);
    }
    out.writeFieldStop();
    out.writeStructEnd();
  }
}

}  // namespace

ThriftValue ThriftValue::Take(std::string_view& bytes) {
  if (bytes.empty()) throw DamagedMetadata("it is empty");
  const auto size = static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), INT32_MAX));
  // A buffer that only observes does not write to the bytes.
  auto* start = reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data()));
  const auto buffer = std::make_shared<ThriftBuffer>(start, size, ThriftBuffer::OBSERVE,
                                                     std::make_shared<apache::thrift::TConfiguration>(size));
  try {
    CompactProtocol in(buffer, size, size);
    ThriftValue value = ReadThrift(in, wire::T_STRUCT);
    bytes.remove_prefix(size - buffer->available_read());
    return value;
  } catch (const apache::thrift::TException& error) {
    throw DamagedMetadata(error.what());
  }
}

std::string ThriftValue::Serialize() const {
  const auto buffer = std::make_shared<ThriftBuffer>();
  CompactProtocol out(buffer);
  WriteThrift(out, *this);
  return buffer->getBufferAsString();
}

ThriftValue ThriftValue::Int32(std::int64_t number) { return {.type = wire::T_I32, .number = number}; }
ThriftValue ThriftValue::Int64(std::int64_t number) { return {.type = wire::T_I64, .number = number}; }
ThriftValue ThriftValue::Text(std::string text) { return {.type = wire::T_STRING, .bytes = std::move(text)}; }
ThriftValue ThriftValue::Struct() { return {.type = wire::T_STRUCT}; }
ThriftValue ThriftValue::ListOfStructs(std::vector<ThriftValue> items) {
  return {.type = wire::T_LIST, .item_type = wire::T_STRUCT, .items = std::move(items)};
}

const ThriftValue* ThriftValue::Find(int field) const {
  const auto found = std::ranges::find(items, field, &ThriftValue::id);
  return found != items.end() ? &*found : nullptr;
}

const ThriftValue& ThriftValue::At(int field) const {
  if (const ThriftValue* found = Find(field)) return *found;
  throw DamagedMetadata("a required field is absent");
}

ThriftValue& ThriftValue::At(int field) { return const_cast<ThriftValue&>(std::as_const(*this).At(field)); }

std::int64_t ThriftValue::NumberOr(int field, std::int64_t absent) const {
  const ThriftValue* found = Find(field);
  return found != nullptr ? found->number : absent;
}

ThriftValue& ThriftValue::Set(int field, ThriftValue value) {
  Erase(field);
  value.id = static_cast<std::int16_t>(field);
  const auto later = std::ranges::find_if(items, [&](const ThriftValue& other) { return other.id > field; });
  items.insert(later, std::move(value));
  return *this;
}

void ThriftValue::Erase(int field) {
  std::erase_if(items, [&](const ThriftValue& item) { return item.id == field; });
}

}  // namespace upriver
