#include "storage/store.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/future.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/parallel.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/settings.h"

namespace upriver {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

StorePtr StoreWith(Properties options = {}) {
  return MakeStore(std::make_shared<Context>(Options{.storage_options = std::move(options)}));
}

Error FailureOf(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {ErrorCode::kInternal, ""};
}

std::string Noise(std::size_t size) {
  std::mt19937_64 random(size);
  std::vector<std::uint64_t> words(size / 8 + 1);
  for (std::uint64_t& word : words) word = random();
  return {reinterpret_cast<const char*>(words.data()), size};
}

/// What every store promises. It runs on local disk, or under $UPRIVER_TEST_STORE, which tests/interop sets.
class StoreContract : public testing::Test {
 protected:
  StoreContract() {
    const char* place = std::getenv("UPRIVER_TEST_STORE");
    root_ = JoinLocation(place != nullptr ? place : testing::TempDir(), RandomUuid());
  }

  ~StoreContract() override {
    if (!IsRemote(root_)) std::filesystem::remove_all(root_);
  }

  std::string At(std::string_view name) const { return JoinLocation(root_, name); }

  /// Folders end in a slash.
  std::vector<std::string> Names(const ListOptions& options = {}) const {
    std::vector<std::string> names;
    for (const ObjectInfo& info : store_->List(root_, options))
      names.push_back(info.name + (info.is_folder ? "/" : ""));
    return names;
  }

  StorePtr store_ = StoreWith();
  std::string root_;
};

TEST_F(StoreContract, AbsentThingsAreNoErrorUntilRead) {
  EXPECT_FALSE(store_->Stat(At("none")));
  EXPECT_FALSE(store_->Get(At("none")));
  EXPECT_THAT(Names(), IsEmpty());
  store_->Delete({});
  store_->Delete({At("none")});
  store_->Delete({At("none"), At("neither")});
  for (const auto size : {std::optional<std::int64_t>(), {10}, {10 << 20}}) {
    EXPECT_EQ(FailureOf([&] { Unwrap(store_->Open(At("none"), size)->ReadAt(0, 4)); }).code(),
              ErrorCode::kNotFound);
  }
}

TEST_F(StoreContract, PutReplacesAndStatDescribes) {
  for (const std::string& bytes : {std::string("first"), std::string(), Noise(100'000)}) {
    store_->Put(At("a/b"), bytes);
    EXPECT_TRUE(store_->Get(At("a/b")) == bytes);
    const ObjectInfo info = store_->Stat(At("a/b")).value();
    EXPECT_EQ(info.size_bytes, std::ssize(bytes));
    EXPECT_LT(std::chrono::abs(info.modified - Context({}).now()), std::chrono::hours(1));
    const ObjectInfo listed = store_->List(At("a"), {}).at(0);
    EXPECT_EQ(listed.size_bytes, info.size_bytes);
    EXPECT_EQ(ToMillis(listed.modified), ToMillis(info.modified));
  }
}

TEST_F(StoreContract, NamesAreTakenLiterally) {
  std::vector<std::string> names = {"a b",      "a+b",     "a%20b",     "a%2Fb",   "a&amp;b",
                                    "a#b",      "a?b=c",   "a:b@c",     "<'a'\">", "é 東京",
                                    " leading", "x=1 2/y", "x=%3A/y;z", "[a]{b}*"};
  std::ranges::sort(names);
  std::vector<std::string> locations;
  for (const std::string& name : names) {
    locations.push_back(At(name));
    EXPECT_TRUE(store_->PutIfAbsent(At(name), name)) << name;
  }
  EXPECT_EQ(Names({.recursive = true}), names);
  for (const std::string& name : names) EXPECT_EQ(store_->Get(At(name)), name);
  for (const char* folder : {"x=1 2", "x=%3A"}) EXPECT_EQ(store_->List(At(folder), {}).size(), 1) << folder;
  store_->Delete(locations);
  EXPECT_THAT(Names({.recursive = true}), IsEmpty());
}

TEST_F(StoreContract, ListingsAreSortedAndFiltered) {
  for (const char* name : {"b", "a.x", "a/1", "a/deep/2", "c/3", "_log/4"}) store_->Put(At(name), "x");
  store_->Put(root_ + "-neighbour/5", "x");
  EXPECT_THAT(Names(), ElementsAre("_log/", "a/", "a.x", "b", "c/"));
  EXPECT_THAT(Names({.start_after = "a"}), ElementsAre("a.x", "b", "c/"));
  EXPECT_THAT(Names({.start_after = "b", .names_only = true}), ElementsAre("c/"));
  EXPECT_THAT(Names({.recursive = true}), ElementsAre("_log/4", "a.x", "a/1", "a/deep/2", "b", "c/3"));
  EXPECT_THAT(Names({.start_after = "a/1", .recursive = true}), ElementsAre("a/deep/2", "b", "c/3"));
  const auto enter = [](std::string_view folder) { return folder != "_log" && folder != "a/deep"; };
  EXPECT_THAT(Names({.recursive = true, .enter = enter}), ElementsAre("a.x", "a/1", "b", "c/3"));
  store_->Delete({root_ + "-neighbour/5", root_ + "-neighbour"});
}

TEST_F(StoreContract, ListsAndDeletesMoreThanOnePage) {
  std::vector<std::string> names;
  std::vector<std::string> locations;
  for (int i = 0; i < (IsRemote(root_) ? 1010 : 20); ++i) {
    names.push_back(Format("{:05}", i));
    locations.push_back(At(names.back()));
  }
  ParallelFor(names.size(), 8, [&](std::size_t i) { store_->Put(locations[i], "x"); });
  EXPECT_EQ(Names(), names);
  EXPECT_EQ(Names({.start_after = "00002"}), std::vector(names.begin() + 3, names.end()));
  locations.pop_back();
  store_->Delete(locations);
  EXPECT_THAT(Names(), ElementsAre(names.back()));
}

TEST_F(StoreContract, ARaceToCreateHasOneWinnerWhoseBytesStay) {
  for (int round = 0; round < 20; ++round) {
    const std::string location = At(std::to_string(round));
    std::vector<int> won(8);
    ParallelFor(8, 8, [&](std::size_t i) { won[i] = PublishOnce(*store_, location, Noise(1000 + i)); });
    ASSERT_EQ(std::ranges::count(won, 1), 1);
    EXPECT_TRUE(store_->Get(location) == Noise(1000 + (std::ranges::find(won, 1) - won.begin())));
    EXPECT_FALSE(store_->PutIfAbsent(location, "late"));
  }
  EXPECT_EQ(Names().size(), 20) << "a temporary file was left";
}

TEST_F(StoreContract, UploadsOfAnySizeReadBackByRangesFromManyThreads) {
  for (const std::int64_t size : {0, 5000, 16 << 20, (32 << 20) + 12'345}) {
    const std::string location = At(std::to_string(size));
    const std::string bytes = Noise(size);
    const auto upload = store_->Create(location);
    for (std::int64_t at = 0; at < size; at += 3'000'001)
      upload->Append(std::string_view(bytes).substr(at, 3'000'001));
    upload->Finish();
    EXPECT_TRUE(store_->Get(location) == bytes) << size;

    const auto file = store_->Open(location, std::nullopt);
    EXPECT_EQ(Unwrap(file->GetSize()), size);
    ParallelFor(9, 9, [&](std::size_t i) {
      const std::int64_t offset = size * i / 8;
      const auto found =
          Unwrap(i % 2 == 0 ? file->ReadAt(offset, 2000) : file->ReadAsync(offset, 2000).result());
      EXPECT_TRUE(found->ToString() == bytes.substr(offset, 2000)) << size << " at " << offset;
    });
    Check(file->Seek(size / 2));
    EXPECT_TRUE(Unwrap(file->Read(10))->ToString() == bytes.substr(size / 2, 10));
    EXPECT_EQ(Unwrap(file->Tell()), std::min(size, size / 2 + 10));
    store_->Delete({location});
  }
}

TEST_F(StoreContract, AFileShorterThanItsStatedSizeReadsShort) {
  store_->Put(At("cut"), "12345");
  EXPECT_EQ(Unwrap(store_->Open(At("cut"), 100)->ReadAt(2, 50))->ToString(), "345");
  EXPECT_EQ(Unwrap(store_->Open(At("cut"), 10 << 20)->ReadAt(2, 50))->ToString(), "345");
  EXPECT_EQ(Unwrap(store_->Open(At("cut"), 10 << 20)->ReadAt(1 << 20, 50))->size(), 0);
}

TEST_F(StoreContract, AnAbandonedUploadLeavesNothing) {
  for (const std::size_t size : {10, 17 << 20}) store_->Create(At("dropped"))->Append(Noise(size));
  EXPECT_THAT(Names(), IsEmpty());
}

TEST_F(StoreContract, CopiesAndReplacesWholeFiles) {
  const std::string bytes = Noise(3 << 20);
  store_->Put(At("a b+%é"), bytes);
  store_->Put(At("to/copy"), "old");
  store_->Copy(At("a b+%é"), At("to/copy"));
  EXPECT_TRUE(store_->Get(At("to/copy")) == bytes);
  store_->Replace(At("to/copy"))->Append("abandoned");
  EXPECT_EQ(FailureOf([&] { store_->Copy(At("absent"), At("to/copy")); }).code(), ErrorCode::kNotFound);
  EXPECT_TRUE(store_->Get(At("to/copy")) == bytes);
  EXPECT_THAT(Names({.recursive = true}), ElementsAre("a b+%é", "to/copy"));
}

class LocalStore : public StoreContract {};

TEST_F(LocalStore, DropsHadoopsChecksumOfAnEarlierFile) {
  store_->Put(At(".0.json.crc"), "stale");
  EXPECT_TRUE(store_->PutIfAbsent(At("0.json"), "new"));
  EXPECT_THAT(Names(), ElementsAre("0.json"));
}

TEST_F(LocalStore, NeverEntersOrEmptiesALinkedFolder) {
  store_->Put(At("real/file"), "x");
  std::filesystem::create_directory_symlink(At("real"), At("link"));
  EXPECT_THAT(Names({.recursive = true}), ElementsAre("real/file"));
  store_->Delete({At("real"), At("link")});
  EXPECT_THAT(Names(), ElementsAre("real/"));
}

TEST_F(LocalStore, ANameTakenByADanglingLinkIsAnErrorThatSaysSo) {
  std::filesystem::create_directories(root_);
  std::filesystem::create_symlink(At("nowhere"), At("0.json"));
  const Error error = FailureOf([&] { PublishOnce(*store_, At("0.json"), "x"); });
  EXPECT_EQ(error.code(), ErrorCode::kStorage);
  EXPECT_THAT(error.what(), HasSubstr("0.json exists but cannot be read"));
}

// Each of these is refused before a client is made.
TEST(StoreRouting, RefusesUnknownSchemesAndCredentialsInLocations) {
  for (const char* location : {"hdfs://node/t", "dbfs:/mnt/t", "https://host/t?sig=hush"}) {
    const Error error = FailureOf([&] { CanonicalLocation(location); });
    EXPECT_EQ(error.code(), ErrorCode::kUnsupported);
    EXPECT_EQ(error.what(), Format("cannot reach {}: locations", SchemeOf(location)));
  }
  for (const char* location : {"s3://id:hush@lake/t", "s3a://id:hush/hush@lake/t", "gs://hush@lake/t",
                               "s3:/hush", "az://lake/t?sv=1&sig=hush", "s3://lake/t?X-Amz-Signature=hush",
                               "abfss://id:hush@account.dfs.core.windows.net/t", "s3:///hush"}) {
    const Error error = FailureOf([&] { CanonicalLocation(location); });
    EXPECT_EQ(error.code(), ErrorCode::kInvalidArgument) << location;
    EXPECT_THAT(error.what() + error.hint(), Not(HasSubstr("hush")));
  }
}

TEST(StoreRouting, SpellingsOfOneFileCompareEqual) {
  EXPECT_EQ(CanonicalLocation("s3a://lake/t/f"), "s3://lake/t/f");
  EXPECT_EQ(CanonicalLocation("abfss://lake@account.dfs.core.windows.net/t"), "az://lake/t");
  EXPECT_EQ(CanonicalLocation("gs://lake"), "gs://lake");
  EXPECT_EQ(CanonicalLocation("/data/t"), "/data/t");
}

TEST(StorageSettings, RefusesAnUnknownOptionWithoutItsValue) {
  EXPECT_STREQ(FailureOf([] { StoreWith({{"aws_secret_acess_key", "hush"}}); }).what(),
               "unknown storage option 'aws_secret_acess_key'");
  EXPECT_STREQ(FailureOf([] { StoreWith({{std::string(86, 'k'), "="}}); }).what(), "unknown storage option");
}

TEST(StorageSettings, OptionsBeatTheEnvironmentAndNeverMixCredentialsWithIt) {
  setenv("AWS_SESSION_TOKEN", "of-the-environment", 1);
  EXPECT_EQ(StorageSettings({{"Region", "r"}}).Get(Setting::kS3SessionToken), "of-the-environment");
  EXPECT_EQ(StorageSettings({{"token", "given"}}).Get(Setting::kS3SessionToken), "given");
  EXPECT_EQ(StorageSettings({{"access_key_id", "id"}, {"allow_http", "true"}}).Get(Setting::kS3SessionToken),
            "");
  unsetenv("AWS_SESSION_TOKEN");
}

TEST(StorageSettings, ReadsAConnectionStringAndRedactsItsSecrets) {
  const StorageSettings settings({{"connection_string",
                                   "AccountName=a;AccountKey=aHVzaGh1c2g=;EndpointSuffix=example.test;"
                                   "SharedAccessSignature=sp=r&sig=hushhush"}});
  EXPECT_EQ(settings.Get(Setting::kAzureAccount), "a");
  EXPECT_EQ(settings.Get(Setting::kAzureEndpoint), "https://a.blob.example.test");
  EXPECT_EQ(settings.Redact("bad aHVzaGh1c2g= in /x?sig=hushhush&sp=r"), "bad *** in /x?***&sp=r");
}

}  // namespace
}  // namespace upriver
