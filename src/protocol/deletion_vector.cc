#include "protocol/deletion_vector.h"

#include <zlib.h>

#include "base/location.h"
#include "base/text.h"
#include "protocol/limits.h"
#include "upriver/error.h"

namespace upriver {
namespace {

constexpr std::string_view kZ85 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr std::string_view kMagic = "\xd1\xd3\x39\x64";  // 1681511377, little-endian.
constexpr std::size_t kEncodedUuidSize = 20;
constexpr char kFileFormatVersion = 1;

std::uint32_t ReadBigEndian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(0, 4)) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

void AppendBigEndian(std::string& out, std::uint32_t value) {
  for (int shift = 24; shift >= 0; shift -= 8) out += static_cast<char>(value >> shift);
}

std::uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::optional<std::string> DecodeZ85(std::string_view text) {
  if (text.size() % 5 != 0) return std::nullopt;
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    std::uint64_t word = 0;
    for (const char c : text.substr(0, 5)) {
      const auto digit = kZ85.find(c);
      if (digit == std::string_view::npos) return std::nullopt;
      word = word * 85 + digit;
    }
    if (word > UINT32_MAX) return std::nullopt;
    AppendBigEndian(bytes, word);
  }
  return bytes;
}

std::string EncodeZ85(std::string_view bytes) {
  std::string text;
  for (; !bytes.empty(); bytes.remove_prefix(4)) {
    const std::uint32_t word = ReadBigEndian(bytes);
    for (std::uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) text += kZ85[word / unit % 85];
  }
  return text;
}

[[noreturn]] void ThrowDamagedVector(std::string_view source, std::string_view cause) {
  throw Error(ErrorCode::kCorrupt, Format("the deletion vector {} is damaged: {}", source, cause),
              "versions that do not use it can still be read");
}

}  // namespace

std::optional<std::string> DeletionVectorLocation(std::string_view root, const DeletionVector& vector) {
  const std::string_view text = vector.path_or_inline;
  if (vector.storage_type == 'i') return std::nullopt;
  if (vector.storage_type == 'p') return ResolveLogPath(root, text);
  if (vector.storage_type != 'u') ThrowDamagedVector(text, "its storage type is unknown");
  const std::size_t prefix = text.size() - std::min(text.size(), kEncodedUuidSize);
  const auto uuid = DecodeZ85(text.substr(prefix));
  if (!uuid || uuid->size() != 16) ThrowDamagedVector(text, "its name is not a UUID");
  const std::string folder = prefix == 0 ? std::string(root) : JoinLocation(root, text.substr(0, prefix));
  return JoinLocation(folder, Format("deletion_vector_{}.bin", FormatUuid(*uuid)));
}

ByteRange DeletionVectorRange(const DeletionVector& vector) {
  const std::int64_t offset = vector.offset.value_or(0);
  if (vector.size_bytes < 0 || vector.size_bytes > kMaxDeletionVectorBytes || offset < 0 ||
      offset > INT32_MAX) {
    ThrowDamagedVector(vector.path_or_inline,
                       Format("its offset is out of range, or it exceeds the limit of {}",
                              FormatBytes(kMaxDeletionVectorBytes)));
  }
  return {offset, vector.size_bytes + 8};
}

RowSet DecodeDeletionVector(const DeletionVector& vector, std::string_view stored, std::string_view source) {
  std::optional<std::string> decoded;
  std::string_view bytes;
  if (vector.storage_type == 'i') {
    decoded = DecodeZ85(vector.path_or_inline);
    if (!decoded) ThrowDamagedVector(source, "it is not valid Z85");
    bytes = std::string_view(*decoded).substr(0, vector.size_bytes);
  } else {
    if (std::ssize(stored) != DeletionVectorRange(vector).length)
      ThrowDamagedVector(source, "the file is cut short");
    if (ReadBigEndian(stored) != vector.size_bytes)
      ThrowDamagedVector(source, "its size is not the one in the log");
    bytes = stored.substr(4, vector.size_bytes);
    if (ReadBigEndian(stored.substr(4 + bytes.size())) != Checksum(bytes))
      ThrowDamagedVector(source, "its checksum is wrong");
  }
  const auto rows =
      bytes.starts_with(kMagic) ? RowSet::Deserialize(bytes.substr(kMagic.size())) : std::nullopt;
  if (!rows) ThrowDamagedVector(source, "it is not a portable Roaring bitmap");
  if (rows->size() != vector.cardinality) {
    ThrowDamagedVector(
        source, Format("it hides {}, and the log says {}", Plural(rows->size(), "row"), vector.cardinality));
  }
  return *rows;
}

DeletionVectorFile::DeletionVectorFile()
    : encoded_uuid_(EncodeZ85(RandomBytes(16))), bytes_(1, kFileFormatVersion) {}

DeletionVector DeletionVectorFile::Add(const RowSet& rows) {
  const std::string data = std::string(kMagic) + rows.Serialize();
  DeletionVector vector{'u', encoded_uuid_, std::ssize(bytes_), std::ssize(data), rows.size()};
  AppendBigEndian(bytes_, data.size());
  bytes_ += data;
  AppendBigEndian(bytes_, Checksum(data));
  return vector;
}

}  // namespace upriver
