#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

namespace upriver {

/// The SHA-256 of bytes that come in pieces.
class Sha256 {
 public:
  Sha256();
  void Add(std::string_view bytes);
  /// In lower-case hexadecimal digits. Nothing may be added afterwards.
  std::string Finish();

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state_;
};

std::string Sha256Of(std::string_view bytes);

}  // namespace upriver
