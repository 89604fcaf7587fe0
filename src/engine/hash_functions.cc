#include "engine/hash_functions.h"

#include <openssl/evp.h>
#include <zlib.h>
#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include <array>
#include <bit>
#include <cstring>

#include "dialect/engine_functions.h"
#include "engine/scalar_functions.h"
#include "engine/vector_reader.h"
#include "engine/vectors.h"
#include "upriver/error.h"

// Spark's `hash` and `xxhash64` turn each value into bytes by the same rules, and use the hash so far as the
// seed for the next value. They skip NULLs, at any depth.

namespace upriver {
namespace {

/// MurmurHash3 for 32 bits, but for the last one to three bytes: Spark takes each as a signed word of its
/// own.
std::uint32_t SparkMurmur3(std::string_view bytes, std::uint32_t hash) {
  const auto mix = [&](std::uint32_t word) {
    hash = std::rotl(hash ^ std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 + 0xe6546b64;
  };
  std::size_t at = 0;
  for (std::uint32_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, bytes.data() + at, sizeof word);
    mix(word);
  }
  for (const unsigned char byte : bytes.substr(at)) mix(byte < 0x80 ? byte : 0xffffff00 | byte);
  hash ^= static_cast<std::uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return hash ^ hash >> 16;
}

std::uint64_t XxHash64(std::string_view bytes, std::uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

/// As Java's BigInteger gives them: the most significant first, and no more than it takes to show the sign.
std::string BigEndianBytes(Int128 number) {
  std::string bytes;
  for (bool has_more = true; has_more; number >>= 8) {
    bytes.insert(0, 1, static_cast<char>(number));
    has_more = number < INT8_MIN || number > INT8_MAX;
  }
  return bytes;
}

template <auto HashBytes, typename Hash>
Hash HashRow(const VectorReader& values, duck::Index row, Hash hash) {
  if (values.IsNull(row)) return hash;
  const auto of_number = [hash](auto number) {
    return HashBytes({reinterpret_cast<const char*>(&number), sizeof number}, hash);
  };
  switch (values.type().kind) {
    case Type::kBoolean:
    case Type::kByte:
    case Type::kShort:
    case Type::kInteger:
    case Type::kDate:
      return of_number(static_cast<std::int32_t>(values.Exact(row)));
    // Adding zero turns -0.0 into 0.0.
    case Type::kFloat:
      return of_number(values.Floating<float>(row) + 0.0F);
    case Type::kDouble:
      return of_number(values.Floating<double>(row) + 0.0);
    case Type::kString:
    case Type::kBinary:
      return HashBytes(values.Bytes(row), hash);
    case Type::kStruct:
      for (const VectorReader& field : values.children()) hash = HashRow<HashBytes>(field, row, hash);
      return hash;
    case Type::kArray: {
      const auto items = values.At<duck::ListEntry>(row);
      for (duck::Index i = 0; i < items.length; ++i)
        hash = HashRow<HashBytes>(values.children()[0], items.offset + i, hash);
      return hash;
    }
    default:
      if (values.type().precision > 18) return HashBytes(BigEndianBytes(values.Exact(row)), hash);
      return of_number(static_cast<std::int64_t>(values.Exact(row)));
  }
}

template <auto HashBytes, typename Hash>
void RegisterHash(duck::Connection* connection, const char* name, Type::Kind result) {
  RegisterPackedFunction(connection, name, {result},
                         [](const VectorReader& values, duck::Index rows, duck::Vector* output) {
                           constexpr Hash kSeed = 42;
                           auto* hashes = static_cast<Hash*>(duck::Api().vector_get_data(output));
                           for (duck::Index row = 0; row < rows; ++row)
                             hashes[row] = HashRow<HashBytes>(values, row, kSeed);
                         });
}

/// Null if there is none of that size. Zero means 256.
const EVP_MD* Sha2Of(std::int64_t bits) {
  switch (bits) {
    case 224:
      return EVP_sha224();
    case 0:
    case 256:
      return EVP_sha256();
    case 384:
      return EVP_sha384();
    case 512:
      return EVP_sha512();
    default:
      return nullptr;
  }
}

void Sha2Digest(ScalarRow& row) {
  const EVP_MD* algorithm = Sha2Of(row.Number(1));
  if (algorithm == nullptr) return;
  const std::string_view bytes = row.Text(0);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, algorithm, nullptr) != 1)
    throw Error(ErrorCode::kInternal, "OpenSSL cannot compute a SHA-2");
  row.SetText(std::string_view(reinterpret_cast<const char*>(digest.data()), size));
}

}  // namespace

void RegisterHashFunctions(duck::Connection* connection) {
  using Id = duck::TypeId;
  RegisterHash<SparkMurmur3, std::uint32_t>(connection, kMurmur3Function, Type::kInteger);
  RegisterHash<XxHash64, std::uint64_t>(connection, kXxHash64Function, Type::kLong);
  RegisterScalarFunction(connection, {kSha2Function, {Id::kBlob, Id::kBigint}, Id::kBlob}, Sha2Digest);
  RegisterScalarFunction(connection, {kCrc32Function, {Id::kBlob}, Id::kBigint}, [](ScalarRow& row) {
    const std::string_view bytes = row.Text(0);
    row.Set(
        static_cast<std::int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size())));
  });
}

}  // namespace upriver
