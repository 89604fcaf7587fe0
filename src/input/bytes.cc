#include "input/bytes.h"

#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <arrow/util/utf8.h>
#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/status.h"
#include "base/text.h"

namespace upriver::input {
namespace {

constexpr std::size_t kChunkBytes = 1 << 20;
constexpr const char* kEncodingHint =
    "name its encoding with --encoding; spreadsheets often save windows-1252 or utf-16le";

using File = std::shared_ptr<std::FILE>;

File Own(std::FILE* file) { return file != nullptr ? File(file, std::fclose) : nullptr; }

[[noreturn]] void ThrowUnreadable(const std::string& name) {
  const int cause = errno;
  throw Error(cause == ENOENT ? ErrorCode::kNotFound : ErrorCode::kStorage,
              Format("cannot read {}: {}", name, std::strerror(cause)), "check the path and its permissions");
}

class Mapping : public arrow::Buffer {
 public:
  Mapping(void* start, std::int64_t size) : Buffer(static_cast<std::uint8_t*>(start), size), start_(start) {}
  ~Mapping() override { munmap(start_, size_); }

  File file;

 private:
  void* start_;
};

Bytes Map(const std::string& name, const File& file, std::string location = {}) {
  const off_t size = lseek(fileno(file.get()), 0, SEEK_END);
  if (size == 0) return {name, location, arrow::Buffer::FromString("")};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (start == MAP_FAILED) ThrowUnreadable(name);
  const auto mapping = std::make_shared<Mapping>(start, size);
  if (location.empty() && std::string_view(*mapping).starts_with("PAR1")) {
    mapping->file = file;
    location = Format("/proc/self/fd/{}", fileno(file.get()));
  }
  return {name, location, mapping};
}

/// Copies to a temporary file what `fill` puts in the chunk, until it gives a size of zero. The file has no
/// name, so it is never left behind.
Bytes Spool(const Context& context, const std::string& name,
            const std::function<std::size_t(char* chunk)>& fill) {
  const char* folder = std::getenv("TMPDIR");
  std::string path = Format("{}/upriver-XXXXXX", folder != nullptr && *folder != '\0' ? folder : "/tmp");
  const auto require = [&](bool done) {
    if (done) return;
    throw Error(ErrorCode::kStorage, Format("cannot copy {} to {}: {}", name, path, std::strerror(errno)),
                "set TMPDIR to a folder that has room");
  };
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  require(descriptor >= 0 && unlink(path.c_str()) == 0);
  const File file = Own(fdopen(descriptor, "w+"));
  std::string chunk(kChunkBytes, '\0');
  while (const std::size_t size = fill(chunk.data())) {
    context.ThrowIfCancelled();
    require(std::fwrite(chunk.data(), 1, size, file.get()) == size);
  }
  require(std::fflush(file.get()) == 0);
  return Map(name, file);
}

Bytes Decompress(const Context& context, const Bytes& bytes, arrow::Compression::type kind) {
  const auto codec = Unwrap(arrow::util::Codec::Create(kind));
  const auto plain = Unwrap(arrow::io::CompressedInputStream::Make(
      codec.get(), std::make_shared<arrow::io::BufferReader>(bytes.buffer)));
  return Spool(context, bytes.name, [&](char* chunk) {
    return Unwrap(plain->Read(kChunkBytes, chunk), "decompress " + bytes.name, ErrorCode::kInvalidArgument);
  });
}

Bytes Transcode(const Context& context, const Bytes& bytes, const std::string& encoding) {
  // Python's spellings of the two commonest are unknown to iconv.
  const std::string lowered = Lower(encoding);
  std::string known = encoding;
  if (lowered == "latin-1") known = "latin1";
  if (lowered == "utf-8-sig") known = "utf-8";
  iconv_t opened = iconv_open("UTF-8", known.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw Error(ErrorCode::kInvalidArgument, Format("unknown encoding '{}'", encoding),
                "give --encoding a name such as windows-1252, iso-8859-15, utf-16le or shift_jis");
  }
  const std::shared_ptr<void> converter(opened, iconv_close);
  char* in = const_cast<char*>(bytes.view().data());
  std::size_t left = bytes.view().size();
  return Spool(context, bytes.name, [&](char* chunk) {
    std::size_t room = kChunkBytes;
    if (left > 0 && iconv(opened, &in, &left, &chunk, &room) == SIZE_MAX && errno != E2BIG) {
      throw Error(ErrorCode::kInvalidArgument, Format("{}: the text is not {}", bytes.PlaceOf(in), encoding),
                  kEncodingHint);
    }
    return kChunkBytes - room;
  });
}

bool IsText(std::string_view text) {
  arrow::util::InitializeUTF8();
  return text.find('\0') == std::string_view::npos && arrow::util::ValidateUTF8(text);
}

}  // namespace

std::int64_t LineCounter::LineOf(std::string_view text, const char* at) {
  const std::lock_guard lock(mutex_);
  if (known_.empty()) {
    if (text.find('\n') == std::string_view::npos) ending_ = '\r';
    known_[text.data()] = 1;
  }
  const auto [from, line] = *std::prev(known_.upper_bound(at));
  return known_[at] = line + std::count(from, at, ending_);
}

std::string Bytes::PlaceOf(const char* at) const {
  return Format("{}, line {}", name, lines->LineOf(view(), at));
}

Bytes LoadBytes(const Context& context, const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const File file = Own(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"));
  struct stat about{};
  if (!file || fstat(fileno(file.get()), &about) != 0) ThrowUnreadable(name);
  const auto read_chunk = [&](char* chunk) -> std::size_t {
    while (true) {
      const ssize_t size = read(fileno(file.get()), chunk, kChunkBytes);
      if (size >= 0) return size;
      if (errno != EINTR) ThrowUnreadable(name);
      context.ThrowIfCancelled();
    }
  };
  Bytes bytes = path != "-" && S_ISREG(about.st_mode) ? Map(name, file, std::filesystem::absolute(path))
                                                      : Spool(context, name, read_chunk);
  if (bytes.view().starts_with("\x1f\x8b")) return Decompress(context, bytes, arrow::Compression::GZIP);
  if (bytes.view().starts_with("\x28\xb5\x2f\xfd"))
    return Decompress(context, bytes, arrow::Compression::ZSTD);
  return bytes;
}

Bytes AsUtf8(const Context& context, Bytes bytes, std::string encoding) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (bytes.view().starts_with(kMark)) encoding.clear();
  if (bytes.view().starts_with("\xFF\xFE") || bytes.view().starts_with("\xFE\xFF")) {
    if (!Lower(encoding).starts_with("utf-32")) encoding = "utf-16";
  }
  if (!encoding.empty()) bytes = Transcode(context, bytes, encoding);
  if (bytes.view().starts_with(kMark)) bytes.buffer = arrow::SliceBuffer(bytes.buffer, kMark.size());
  if (IsText(bytes.view())) return bytes;
  std::string_view rest = bytes.view();
  while (IsText(rest.substr(0, rest.find('\n')))) rest.remove_prefix(rest.find('\n') + 1);
  const bool has_nul = rest.substr(0, rest.find('\n')).find('\0') != std::string_view::npos;
  throw Error(ErrorCode::kInvalidArgument,
              Format("{}: this is not UTF-8 text{}", bytes.PlaceOf(rest.data()),
                     has_nul ? ", or it holds a NUL character" : ""),
              kEncodingHint);
}

}  // namespace upriver::input
