// What is fetched of a log in an object store, and what is kept of it on local disk.

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <random>

#include "base/parallel.h"
#include "base/text.h"
#include "support/memory_bucket.h"
#include "support/sandbox.h"
#include "table/timeline.h"

namespace upriver {
namespace {

class RemoteLog : public testing::Test {
 protected:
  using Path = std::filesystem::path;
  using Texts = std::vector<std::string>;

  RemoteLog() {
    Set("XDG_CACHE_HOME", box_.PathOf("caches"));
    Set("UPRIVER_LOG_CACHE_MB", "");
  }

  ~RemoteLog() override {
    for (const auto& [name, value] : saved_) {
      if (value) {
        setenv(name.c_str(), value->c_str(), 1);
      } else {
        unsetenv(name.c_str());
      }
    }
  }

  void Set(const std::string& name, const std::string& value) {
    const char* old = std::getenv(name.c_str());
    saved_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

  /// `members` are those of its commitInfo. The first commit also defines the table.
  void PutCommit(Version version, const std::string& members, const std::string& properties = "") {
    std::string text = R"({"commitInfo":{)" + members + "}}\n";
    if (version == 0) {
      text +=
          R"({"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["inCommitTimestamp"]}})"
          "\n"
          R"({"metaData":{"id":"t","format":{"provider":"parquet"},"partitionColumns":[],"schemaString":)"
          R"("{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true}]}",)"
          R"("configuration":{)" +
          properties + "}}}\n";
    }
    bucket_->objects[root_ + "/_delta_log/" + VersionPrefix(version) + ".json"] = {text, box_.now()};
  }

  void PutOperation(Version version, const std::string& operation) {
    PutCommit(version, Format(R"("operation":"{}")", operation));
  }

  Texts PutOperations(const Texts& operations) {
    for (Version version = 0; version < std::ssize(operations); ++version)
      PutOperation(version, operations[version]);
    return operations;
  }

  /// As a new process has it.
  TableHandle Open(Clock clock = Clock::kFile) { return {box_.NewContext({.clock = clock}), bucket_, root_}; }

  static Texts OperationsOf(const TableHandle& table) {
    const LogListing listing = table.log().ListTable(ListDetail::kTimes);
    Texts operations(listing.commits.size());
    ParallelFor(operations.size(), 4, [&](std::size_t i) {
      operations[i] = table.log().ReadCommitInfo(listing.commits[i])->value().operation.value();
    });
    return operations;
  }

  /// How many commits a new process fetches to see these.
  int FetchesToSee(const Texts& operations) {
    bucket_->fetches = bucket_->opens = 0;
    EXPECT_EQ(OperationsOf(Open()), operations);
    return bucket_->fetches;
  }

  Path Folder() const { return box_.PathOf("caches/upriver/logs"); }
  std::vector<Path> Packs() const { return {std::filesystem::directory_iterator(Folder()), {}}; }

  Sandbox box_;
  std::shared_ptr<MemoryBucket> bucket_ = std::make_shared<MemoryBucket>();
  std::string root_ = "s3://lake/t";
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(RemoteLog, ASecondLookFetchesOnlyNewCommits) {
  Texts operations = PutOperations(Texts(1100, "A"));
  EXPECT_EQ(FetchesToSee(operations), 1100);
  EXPECT_EQ(bucket_->opens, 0);
  EXPECT_EQ(FetchesToSee(operations), 0);
  EXPECT_EQ(bucket_->opens, 1);
  EXPECT_EQ(Open().Latest()->version(), 1099);
  EXPECT_EQ(bucket_->fetches, 0);
  operations.emplace_back("B");
  EXPECT_EQ(FetchesToSee(PutOperations(operations)), 1);
  EXPECT_THAT(Packs(), testing::SizeIs(2));
}

TEST_F(RemoteLog, ARepairedCommitAndAReplacedTableAreSeen) {
  FetchesToSee(PutOperations({"A", "B", "C"}));
  EXPECT_EQ(FetchesToSee(PutOperations({"A", "X", "C"})), 1);
  EXPECT_EQ(FetchesToSee({"A", "X", "C"}), 0);
  bucket_->objects.clear();
  EXPECT_REFUSED(OperationsOf(Open()), kNotFound, "not a Delta table");
  EXPECT_EQ(FetchesToSee(PutOperations({"D", "E"})), 2);
}

TEST_F(RemoteLog, ATagThatNeverChangesIsNotTrustedAlone) {
  bucket_->only_tag = "0-1";
  FetchesToSee(PutOperations({"A"}));
  EXPECT_EQ(FetchesToSee(PutOperations({"longer"})), 1);
  box_.Advance(Duration(1));
  EXPECT_EQ(FetchesToSee(PutOperations({"LONGER"})), 1);
}

TEST_F(RemoteLog, BucketsOfOneNameAreKeptApart) {
  bucket_->only_tag = "1";
  FetchesToSee(PutOperations({"A"}));
  bucket_->origin = "elsewhere";
  EXPECT_EQ(FetchesToSee(PutOperations({"B"})), 1);
  bucket_->origin = "memory";
  EXPECT_EQ(FetchesToSee(PutOperations({"A"})), 0);
}

TEST_F(RemoteLog, ACallerWhoMayOnlyListIsRefused) {
  const Texts operations = PutOperations({"A", "B"});
  const TableHandle held = Open();
  EXPECT_EQ(OperationsOf(held), operations);
  bucket_->denies_reads = true;
  EXPECT_REFUSED(OperationsOf(Open()), kDenied, "access denied");
  EXPECT_REFUSED(Open().Latest(), kDenied, "access denied");
  EXPECT_REFUSED(OperationsOf(held), kDenied, "access denied");
  bucket_->denies_reads = false;
  EXPECT_EQ(FetchesToSee(operations), 0);
}

TEST_F(RemoteLog, ACommitReplacedAfterTheListingIsNotKeptUnderItsOldTag) {
  const auto put = [&](const char* owner) {
    PutCommit(0, Format(R"("operation":"{}")", owner), Format(R"("owner":"{}")", owner));
  };
  const TableHandle held = Open();
  put("A");
  bucket_->after_listing = [&] { put("B"); };
  EXPECT_EQ(OperationsOf(held), Texts{"B"});
  put("A");
  bucket_->after_listing = [&] { put("B"); };
  EXPECT_EQ(held.Latest()->definition().properties().at("owner"), "B");
  put("A");
  EXPECT_EQ(FetchesToSee({"A"}), 1);
  EXPECT_EQ(OperationsOf(held), Texts{"A"});
  EXPECT_EQ(held.Latest()->definition().properties().at("owner"), "A");
}

TEST_F(RemoteLog, ChecksReadTheStoreItself) {
  FetchesToSee(PutOperations({"A", "B"}));
  bucket_->fetches = 0;
  OperationsOf(Open().Afresh(Reach::kInPlace));
  EXPECT_EQ(bucket_->fetches, 2);
}

TEST_F(RemoteLog, AnyDamageIsOnlySlowerAndHeals) {
  const Texts operations = PutOperations({"A", "B", "C"});
  FetchesToSee(operations);
  const std::string pack = Packs().at(0);
  const std::string whole = ReadFile(pack);
  for (std::size_t at = 0; at < whole.size(); at += 7) {
    std::string flipped = whole;
    flipped[at] ^= static_cast<char>(1 << at % 8);
    for (const std::string& damaged : {flipped, whole.substr(0, at), whole.substr(0, at) + whole}) {
      SCOPED_TRACE(at);
      WriteFile(pack, damaged);
      chmod(pack.c_str(), S_IRUSR | S_IWUSR);
      FetchesToSee(operations);
      ASSERT_EQ(FetchesToSee(operations), 0);
    }
  }
}

TEST_F(RemoteLog, AFolderThatCannotBeUsedIsOnlySlower) {
  const Texts operations = PutOperations({"A", "B"});
  WriteFile(box_.PathOf("caches"), "a file");
  EXPECT_EQ(FetchesToSee(operations), 2);
  EXPECT_EQ(FetchesToSee(operations), 2);

  std::filesystem::remove(box_.PathOf("caches"));
  std::filesystem::create_directories(Folder().parent_path());
  std::filesystem::create_directory(box_.PathOf("other"));
  std::filesystem::create_directory_symlink(box_.PathOf("other"), Folder());
  EXPECT_EQ(FetchesToSee(operations), 2);
  EXPECT_THAT(Packs(), testing::IsEmpty());
}

TEST_F(RemoteLog, OnlyTheOwnerCanReadIt) {
  using std::filesystem::perms;
  const Texts operations = PutOperations({"A"});
  FetchesToSee(operations);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(std::filesystem::status(Folder()).permissions(), perms::owner_all);
    EXPECT_EQ(std::filesystem::status(Packs().at(0)).permissions(), perms::owner_read | perms::owner_write);
    for (const Path& path : {Folder(), Packs().at(0)}) std::filesystem::permissions(path, perms::all);
    EXPECT_EQ(FetchesToSee(operations), 1);
    FetchesToSee(operations);
  }
}

TEST_F(RemoteLog, TheTablesUsedLongestAgoMakeRoom) {
  Set("UPRIVER_LOG_CACHE_MB", "1");
  const Texts operations(4, std::string(20'000, 'A'));
  const auto look_at = [&](int table) {
    // The file system's clock is too coarse to order looks that follow each other so closely.
    for (const Path& pack : std::filesystem::exists(Folder()) ? Packs() : std::vector<Path>())
      std::filesystem::last_write_time(pack, std::filesystem::last_write_time(pack) - std::chrono::hours(1));
    root_ = Format("s3://lake/t{}", table);
    return FetchesToSee(PutOperations(operations));
  };
  look_at(0);
  for (int table = 1; table < 30; ++table) {
    look_at(table);
    EXPECT_EQ(look_at(0), 0);
    std::uintmax_t bytes = 0;
    for (const Path& pack : Packs()) bytes += std::filesystem::file_size(pack);
    EXPECT_LE(bytes, 1 << 20);
  }
  EXPECT_EQ(look_at(29), 0);
  EXPECT_EQ(look_at(1), 4);
}

TEST_F(RemoteLog, ItCanBeTurnedOff) {
  const Texts operations = PutOperations({"A"});
  Set("UPRIVER_LOG_CACHE_MB", "0");
  EXPECT_EQ(FetchesToSee(operations), 1);
  EXPECT_FALSE(std::filesystem::exists(box_.PathOf("caches")));
  Set("UPRIVER_LOG_CACHE_MB", "lots");
  EXPECT_REFUSED(Open(), kInvalidArgument, "0 to turn the cache of remote logs off");
}

TEST_F(RemoteLog, ItIsInTheHomeFolderUnlessAnAbsolutePathIsGiven) {
  Set("HOME", box_.PathOf("home"));
  Set("XDG_CACHE_HOME", "relative");
  FetchesToSee(PutOperations({"A"}));
  EXPECT_FALSE(std::filesystem::is_empty(box_.PathOf("home/.cache/upriver/logs")));
}

TEST_F(RemoteLog, ReadersShareItWhileItIsDeletedUnderThem) {
  Texts operations;
  for (int version = 0; version < 200; ++version) operations.push_back(std::string(version * 20, 'A') + "B");
  PutOperations(operations);
  ParallelFor(24, 6, [&](std::size_t i) {
    std::error_code ignored;
    if (i % 5 == 4) std::filesystem::remove_all(Folder(), ignored);
    EXPECT_EQ(OperationsOf(Open()), operations);
  });
  FetchesToSee(operations);
  EXPECT_EQ(FetchesToSee(operations), 0);
}

TEST_F(RemoteLog, TheRecordedClockReadsOnlyAsFarAsItMust) {
  Set("UPRIVER_LOG_CACHE_MB", "0");
  constexpr int kCommits = 900;
  std::mt19937 random(1);
  // Times go back and forth, and some commits record none, among them a run across the end of a stride.
  std::vector<std::optional<Time>> recorded(kCommits);
  for (int version = 0; version < kCommits; ++version) {
    if (random() % 5 != 0 && (version < 250 || version > 270))
      recorded[version] = box_.now() - std::chrono::seconds(2 * kCommits - version - random() % 40);
    PutCommit(version, recorded[version] ? Format(R"("timestamp":{})", ToMillis(*recorded[version])) : "");
  }
  std::vector<Time> times(kCommits + 1, box_.now() + Duration(1));
  for (int version = kCommits; version-- > 0;)
    times[version] = recorded[version].value_or(times[version + 1] - Duration(1));
  for (int version = 1; version < kCommits; ++version)
    times[version] = std::max(times[version], times[version - 1] + Duration(1));

  for (const Version version : {0, 100, 255, 256, 260, 511, 512, 700, kCommits - 1}) {
    EXPECT_EQ(Timeline(Open(Clock::kRecorded)).TimeOf(version), times[version]);
    EXPECT_EQ(Timeline(Open(Clock::kRecorded)).AtOrBefore(times[version]), version);
    EXPECT_EQ(Timeline(Open(Clock::kRecorded)).AtOrAfter(times[version]), version);
  }
  bucket_->fetches = 0;
  Timeline(Open(Clock::kRecorded)).AtOrBefore(times[100]);
  EXPECT_LT(bucket_->fetches, 600);
}

TEST_F(RemoteLog, InCommitTimestampsAreSearched) {
  constexpr int kCommits = 70;
  const auto time_of = [&](Version version) { return box_.now() - std::chrono::seconds(kCommits - version); };
  for (Version version = 0; version < kCommits; ++version) {
    PutCommit(version, Format(R"("inCommitTimestamp":{})", ToMillis(time_of(version))),
              R"("delta.enableInCommitTimestamps":"true")");
  }
  Timeline timeline(Open());
  EXPECT_EQ(timeline.AtOrBefore(time_of(0) - Duration(1)), std::nullopt);
  for (Version version = 0; version < kCommits; ++version) {
    EXPECT_EQ(timeline.AtOrBefore(time_of(version)), version);
    EXPECT_EQ(timeline.AtOrBefore(time_of(version) + Duration(999)), version);
    EXPECT_EQ(timeline.AtOrAfter(time_of(version) - Duration(999)), version);
  }
}

}  // namespace
}  // namespace upriver
