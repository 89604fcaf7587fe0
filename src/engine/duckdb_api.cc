#include "engine/duckdb_api.h"

#include <arrow/config.h>
#include <dlfcn.h>

#include <filesystem>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver::duck {
namespace {

/// The dialect's answers and the plans that the engine reads are tested against this series alone.
constexpr std::string_view kSeries = "v1.5.";
constexpr int kFirstPatch = 1;

[[noreturn]] void ThrowUnusable(const std::string& cause) {
  throw Error(
      ErrorCode::kInternal, cause,
      Format("reinstall upriver, which needs libduckdb {}{} or a later {}x in the same folder as libarrow",
             kSeries, kFirstPatch, kSeries));
}

bool IsSupported(std::string_view version) {
  if (!version.starts_with(kSeries)) return false;
  version.remove_prefix(kSeries.size());
  return ParseInt(version.substr(0, version.find('-'))) >= kFirstPatch;
}

Functions Load() {
  // In a conda environment and in a wheel alike, the libraries that upriver needs share one folder.
  Dl_info arrow{};
  dladdr(reinterpret_cast<void*>(&arrow::GetBuildInfo), &arrow);
  const std::string path = std::filesystem::path(arrow.dli_fname).replace_filename("libduckdb.so");
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) ThrowUnusable(Format("cannot load DuckDB: {}", dlerror()));
  const auto require = [&](const char* name) {
    void* function = dlsym(library, name);
    if (function == nullptr) ThrowUnusable(Format("{} lacks DuckDB's function {}", path, name));
    return function;
  };
  // This comes first, since another version is the likeliest reason for a function to be missing.
  const char* version = reinterpret_cast<const char* (*)()>(require("duckdb_library_version"))();
  if (!IsSupported(version))
    ThrowUnusable(Format("{} is DuckDB {}, which upriver cannot use", path, version));
  Functions functions{};
#define UPRIVER_FIND(result, name, parameters) \
  functions.name = reinterpret_cast<decltype(functions.name)>(require("duckdb_" #name));
  UPRIVER_DUCKDB_FUNCTIONS(UPRIVER_FIND)
#undef UPRIVER_FIND
  functions.make_dictionary = reinterpret_cast<decltype(functions.make_dictionary)>(
      dlsym(library, "_ZN6duckdb6Vector10DictionaryEmRKNS_15SelectionVectorEm"));
  return functions;
}

}  // namespace

const Functions& Api() {
  static const Functions kFunctions = Load();
  return kFunctions;
}

}  // namespace upriver::duck
