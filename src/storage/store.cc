#include "storage/store.h"

#include <algorithm>

#include "base/text.h"
#include "storage/local_store.h"

namespace upriver {

StorePtr MakeStore(const ContextPtr& /*context*/) { return MakeLocalStore(); }

int IoThreads(const Context& context, std::string_view location) {
  constexpr int kRemoteRequests = 32;
  return IsRemote(location) ? std::max(kRemoteRequests, context.threads()) : context.threads();
}

bool PublishOnce(Store& store, const std::string& location, std::string_view bytes) {
  constexpr int kAttempts = 3;
  std::string failure;
  bool absent = false;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      if (store.PutIfAbsent(location, bytes)) return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kStorage && attempt == 0) throw;
      failure = error.what();
    }
    try {
      if (const auto found = store.Get(location)) return *found == bytes;
      absent = true;
    } catch (const Error& error) {
      absent = false;
      failure = error.what();
    }
  }
  // A request to an object store can still take effect after it timed out; a system call cannot.
  if (absent && !IsRemote(location)) throw Error(ErrorCode::kStorage, failure, "nothing was committed");
  throw Error(ErrorCode::kCommitUnknown, Format("cannot tell whether {} was written: {}", location, failure),
              "look at the table's history before you run this again");
}

}  // namespace upriver
