#include "table/sha256.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "upriver/error.h"

namespace upriver {
namespace {

void RequireHashed(bool succeeded) {
  if (!succeeded) throw Error(ErrorCode::kInternal, "OpenSSL cannot compute a SHA-256");
}

}  // namespace

Sha256::Sha256() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  RequireHashed(state_ && EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::Add(std::string_view bytes) {
  RequireHashed(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Sha256::Finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  RequireHashed(EVP_DigestFinal_ex(state_.get(), digest.data(), nullptr) == 1);
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : digest) hex += {kDigits[byte / 16], kDigits[byte % 16]};
  return hex;
}

std::string Sha256Of(std::string_view bytes) {
  Sha256 hash;
  hash.Add(bytes);
  return hash.Finish();
}

}  // namespace upriver
