#include "storage/listing.h"

#include <gmock/gmock.h>

#include <atomic>
#include <random>
#include <set>

#include "base/text.h"

namespace upriver {
namespace {

/// Lists its keys a hundred to the page.
struct PagedKeys {
  ListPage Fetch(const ListRequest& request) {
    if (!request.token.empty()) ++continuations;
    ++requests;
    const std::string start = honours_start ? request.start_after : "";
    auto key = keys.upper_bound(request.token.empty() ? start : request.token);
    ListPage page;
    while (key != keys.end() && page.entries.size() < 100) page.entries.push_back({*key++});
    if (key != keys.end()) page.next_token = page.entries.back().name;
    return page;
  }

  void ExpectAllListed() {
    std::vector<std::string> names;
    const auto fetch = [&](const ListRequest& request) { return Fetch(request); };
    for (const ObjectInfo& info : ListAllPages({.prefix = "log/"}, true, fetch)) names.push_back(info.name);
    EXPECT_EQ(names, std::vector(keys.begin(), keys.end()));
  }

  std::set<std::string> keys;
  bool honours_start = true;
  std::atomic<int> requests = 0;
  std::atomic<int> continuations = 0;
};

TEST(Listing, PagesOfNumberedKeysAreAskedForTogether) {
  PagedKeys bucket;
  for (int version = 0; version < 1000; ++version) bucket.keys.insert(Format("log/{:020}.json", version));
  bucket.keys.insert("log/_last_checkpoint");
  bucket.ExpectAllListed();
  EXPECT_EQ(bucket.continuations, 1);
}

TEST(Listing, OtherKeysCostNoExtraRequest) {
  PagedKeys bucket;
  for (int file = 0; file < 1000; ++file) bucket.keys.insert(Format("log/part-{}", file));
  bucket.ExpectAllListed();
  EXPECT_EQ(bucket.requests, 10);
}

TEST(Listing, AWrongGuessLosesNoKey) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    PagedKeys bucket;
    bucket.honours_start = seed % 5 != 0;
    const std::size_t digits = seed % 3 == 0 ? 3 : 20;
    std::int64_t version = 0;
    for (auto stretches = random() % 6; stretches-- > 0;) {
      const auto files_each = 1 + random() % 4;
      const auto step = 1 + random() % 3;
      for (auto versions = random() % 500; versions-- > 0; version += static_cast<std::int64_t>(step)) {
        for (unsigned file = 0; file < files_each; ++file)
          bucket.keys.insert(Format("log/{:0{}}.{}", version, digits, file));
      }
      if (random() % 3 == 0) version += 100'000;
    }
    for (auto others = random() % 150; others-- > 0;) bucket.keys.insert(Format("log/_{}", others));
    bucket.ExpectAllListed();
  }
}

}  // namespace
}  // namespace upriver
