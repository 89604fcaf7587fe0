#include "engine/duckdb_api.h"

#include <arrow/config.h>
#include <dlfcn.h>

#include <filesystem>

#include "base/text.h"
#include "upriver/error.h"

namespace upriver::duck {
namespace {

[[noreturn]] void ThrowNotLoaded() {
  throw Error(ErrorCode::kInternal, Format("cannot load DuckDB: {}", dlerror()),
              "reinstall upriver, which needs libduckdb 1.5.1 or later in the same folder as libarrow");
}

Functions Load() {
  // In a conda environment and in a wheel alike, the libraries that upriver needs share one folder.
  Dl_info arrow{};
  dladdr(reinterpret_cast<void*>(&arrow::GetBuildInfo), &arrow);
  const auto path = std::filesystem::path(arrow.dli_fname).replace_filename("libduckdb.so");
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) ThrowNotLoaded();
  const auto find = [&](const char* name) {
    void* function = dlsym(library, name);
    if (function == nullptr) ThrowNotLoaded();
    return function;
  };
  Functions functions{};
#define UPRIVER_FIND(result, name, parameters) \
  functions.name = reinterpret_cast<decltype(functions.name)>(find("duckdb_" #name));
  UPRIVER_DUCKDB_FUNCTIONS(UPRIVER_FIND)
#undef UPRIVER_FIND
  functions.make_dictionary = reinterpret_cast<decltype(functions.make_dictionary)>(
      find("_ZN6duckdb6Vector10DictionaryEmRKNS_15SelectionVectorEm"));
  return functions;
}

}  // namespace

const Functions& Api() {
  static const Functions kFunctions = Load();
  return kFunctions;
}

}  // namespace upriver::duck
