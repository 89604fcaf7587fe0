#include <atomic>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "base/text.h"
#include "support/keep_fixture.h"
#include "support/log_files.h"
#include "table/archive_layout.h"
#include "table/archive_manifest.h"
#include "table/sha256.h"
#include "upriver/table_set.h"

namespace upriver {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class Archives : public KeepTest {
 protected:
  std::string vault() const { return PathOf("_vault/t"); }
  Table archive() const { return session().Open(vault()); }

  /// "first|last|files", and remembers the digest.
  std::string Run(const ArchiveOptions& options = {}, const std::string& name = "t") {
    const auto cells = Split(RowsOf(Open(name).Archive(vault(), options)).at(0), '|');
    digest_ = cells[4];
    return Join({cells[0], cells[1], cells[2]}, "|");
  }

  Rows Problems(const std::string& digest = "") const {
    return Column(archive().Verify({.all = true, .deep = true, .digest = digest}), "problem");
  }
  Rows Held() const {
    Rows versions;
    for (const std::string& row : RowsOf(archive().Retention())) {
      if (Split(row, '|')[2] == "true") versions.insert(versions.begin(), Split(row, '|')[0]);
    }
    return versions;
  }
  Rows ArchivedRowsAt(const Ref& ref) const { return SortedRowsOf(archive().At(ref).Scan()); }
  std::string ArchivedFileOf(Version version) { return vault() + FileOf(version).substr(PathOf("t").size()); }

  /// As another engine's vacuum and log cleanup would: only the latest version is left.
  void StripToLatest(const std::string& name = "t") {
    Open(name).Checkpoint();
    const TableHandle handle = LogOf(*this, name);
    const StatePtr latest = handle.Latest();
    std::set<std::string> needed;
    latest->Files(handle.context(), FileDetail::kIdentity).ForEach([&](const DataFile& file) {
      for (const std::string& location : handle.files().NeededBy(file)) needed.insert(location);
    });
    for (const ObjectInfo& file : store().List(PathOf(name), {.recursive = true})) {
      const bool is_old_log = file.name.starts_with("_delta_log/0") &&
                              file.name < "_delta_log/" + VersionPrefix(latest->version());
      const bool is_data = !file.name.starts_with('_') || file.name.starts_with("_change_data");
      const std::string location = PathOf(name + "/" + file.name);
      if (is_old_log || (is_data && !needed.contains(location))) std::filesystem::remove(location);
    }
  }

  /// The rows that an engine without the archive gets.
  Rows RowsInPlace(const std::string& name) {
    std::filesystem::rename(vault(), vault() + "-away");
    Rows rows = SortedRowsOf(Open(name).At().Scan());
    std::filesystem::rename(vault() + "-away", vault());
    return rows;
  }

  std::string digest_;
};

TEST_F(Archives, HaveTheSameVersionsTimesAndTagsOnceTheTableIsGone) {
  MakeVersions(3);
  table().AddTag("q1/close", 1);
  const Rows history = RowsOf(table().History());
  const Time between = now() - std::chrono::seconds(30);
  Advance(days(3));
  EXPECT_EQ(Run(), "0|2|3");
  EXPECT_THAT(TakeNotices(), HasSubstr("other engines will not"));
  std::filesystem::remove_all(PathOf("t"));

  EXPECT_EQ(std::filesystem::last_write_time(vault() + "/_delta_log/" + CommitName(2)),
            std::chrono::file_clock::from_sys(between + std::chrono::seconds(30)));
  // An object store gives each file the time of its arrival.
  for (Version version = 0; version < 3; ++version)
    SetModified(vault() + "/_delta_log/" + CommitName(version), now());
  EXPECT_EQ(RowsOf(archive().History()), history);
  EXPECT_EQ(ArchivedRowsAt(between), Rows{"1"});
  EXPECT_EQ(ArchivedRowsAt("q1/close"), Rows{"1"});
  EXPECT_THAT(Problems(digest_), IsEmpty());
}

TEST_F(Archives, CopyOnlyWhatIsNew) {
  MakeVersions(2);
  EXPECT_EQ(Run(), "0|1|2");
  const std::string first = digest_;
  EXPECT_EQ(Run(), "0|1|0");
  EXPECT_EQ(digest_, first);
  Overwrite(2);
  table().Restore(0);
  EXPECT_EQ(Run(), "0|3|1");
  EXPECT_NE(digest_, first);
  EXPECT_THAT(Problems(first), IsEmpty());
}

TEST_F(Archives, MakeAsManyRequestsForNothingNewHoweverLargeTheTable) {
  MakeVersions(2);
  const auto requests = [&] {
    Run();
    std::atomic<int> count = 0;
    store().before = [&](const StoreCall&) { ++count; };
    Run({.keep = days(100)});
    store().before = nullptr;
    return count.load();
  };
  const int small = requests();
  for (int id = 2; id < 14; ++id) {
    Overwrite(id);
    if (id % 3 == 0) Run();
  }
  EXPECT_EQ(requests(), small);
  EXPECT_LE(small, 8);
}

TEST_F(Archives, TakeOneVersionAndLaterOthers) {
  MakeVersions(5);
  table().AddTag("audit", 3);
  EXPECT_EQ(Run({.at = "audit"}), "3|3|1");
  EXPECT_EQ(Run({.at = 1}), "1|3|1");
  EXPECT_EQ(Held(), (Rows{"1", "3"}));
  EXPECT_REFUSED(archive().At(2), kVersionUnavailable, "does not hold version 2");
  EXPECT_EQ(ArchivedRowsAt("audit"), Rows{"3"});
  EXPECT_THAT(Problems(digest_), IsEmpty());
  EXPECT_EQ(Run(), "0|4|3");
  EXPECT_THAT(Problems(digest_), IsEmpty());
  EXPECT_REFUSED(Run({.at = 9}), kVersionUnavailable, "has no version 9");
}

TEST_F(Archives, LetOldUntaggedVersionsGo) {
  MakeVersions(4);
  table().AddTag("audit", 1);
  Run();
  const std::string first = digest_;
  const std::string old_file = ArchivedFileOf(2);
  Advance(days(10));
  Overwrite(4);
  EXPECT_EQ(Run({.keep = days(5)}), "1|4|1");
  EXPECT_EQ(Held(), (Rows{"1", "3", "4"}));
  EXPECT_FALSE(std::filesystem::exists(old_file));
  EXPECT_EQ(ArchivedRowsAt(3), Rows{"3"});
  TakeNotices();
  EXPECT_THAT(Problems(first), IsEmpty());
  EXPECT_THAT(TakeNotices(), HasSubstr("have let versions 0 and 2 go"));

  table().DropTag("audit");
  EXPECT_EQ(Run({.keep = days(5)}), "3|4|0");
  table().AddTag("again", 2);
  EXPECT_EQ(Run({.keep = days(5)}), "2|4|1");
  EXPECT_THAT(Problems(digest_), IsEmpty());
}

TEST_F(Archives, RecordAGapAndCarryOn) {
  MakeVersions(2);
  Run();
  for (int id = 2; id < 5; ++id) Overwrite(id);
  StripToLatest();
  EXPECT_EQ(Run(), "0|4|1");
  EXPECT_THAT(TakeNotices(), HasSubstr("has a gap: 2 to 3"));
  EXPECT_THAT(ReadFile(vault() + "/" + ManifestPath(2)), HasSubstr(R"("gaps":[{"first":2,"last":3}])"));
  EXPECT_EQ(Held(), (Rows{"0", "1", "4"}));
  EXPECT_THAT(Problems(digest_), IsEmpty());
  EXPECT_EQ(RowsAt(1), Rows{"1"});
  EXPECT_THAT(Column(table().Repair({.at = 1}), "repaired"), ElementsAre("true"));
  EXPECT_THAT(RowsOf(table().Verify({})), IsEmpty());
}

TEST_F(Archives, RefuseAnotherHistoryOrAnUnfitPlace) {
  MakeVersions(3);
  EXPECT_REFUSED(table().Archive(PathOf("t/inside"), {}), kInvalidArgument, "inside the other");
  Sql("CREATE TABLE other AS SELECT 1 AS id");
  EXPECT_REFUSED(table().Archive(PathOf("other"), {}), kAlreadyExists, "is not an archive");
  Run();
  EXPECT_REFUSED(Run({}, "other"), kInvalidArgument, "another table's archive");

  for (const char* suffix : {".json", ".crc"}) std::filesystem::remove(LogPath(*this, "t", 2, suffix));
  EXPECT_REFUSED(Run(), kInvalidArgument, "diverged");
  Overwrite(7);
  EXPECT_REFUSED(Run(), kInvalidArgument, "version 2 is now another commit");
  std::filesystem::remove_all(PathOf("t"));
  MakeVersions(4);
  EXPECT_REFUSED(Run(), kInvalidArgument, "recreated");
  EXPECT_THAT(Problems(digest_), IsEmpty());
}

TEST_F(Archives, CannotBeChangedInAnyOtherWay) {
  MakeVersions(2);
  table().AddTag("audit", 0);
  Run();
  EXPECT_REFUSED(Sql(Format("INSERT INTO delta.`{}` VALUES (9)", vault())), kDenied, "it is an archive");
  EXPECT_REFUSED(archive().Restore(0), kDenied, "it is an archive");
  EXPECT_REFUSED(archive().Vacuum({.retain = hours(0), .force = true}), kDenied, "it is an archive");
  EXPECT_REFUSED(archive().Checkpoint(), kDenied, "it is an archive");
  EXPECT_REFUSED(archive().AddTag("more", 0), kDenied, "it is an archive");
  EXPECT_REFUSED(archive().DropTag("audit"), kDenied, "it is an archive");
  EXPECT_REFUSED(archive().Repair({}), kDenied, "it is an archive");
  Sql(Format("CREATE TABLE c DEEP CLONE delta.`{}` VERSION AS OF 0; INSERT INTO c VALUES (5)", vault()));
  EXPECT_EQ(Sql("SELECT * FROM c"), (Rows{"0", "5"}));
  EXPECT_THAT(Problems(digest_), IsEmpty());
}

TEST_F(Archives, HoldAShallowClonesSourcesAndVectors) {
  Sql("CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true) "
      "AS SELECT * FROM VALUES (1), (2), (3), (4) v(id); DELETE FROM t WHERE id = 1");
  Sql("CREATE TABLE c SHALLOW CLONE t; ALTER TABLE c CREATE TAG born; UPDATE c SET id = 20 WHERE id = 2");
  Run({}, "c");
  Sql("DELETE FROM c WHERE id = 3");
  const Rows feed = SortedRowsOf(Open("c").Changes({.from = 0}));
  StripToLatest("c");
  Sql("INSERT OVERWRITE c VALUES (9)");
  std::filesystem::rename(PathOf("t"), PathOf("moved"));
  // The clone's own later commits name the source's files as the originals did.
  EXPECT_EQ(SortedRowsOf(Open("c").At("born").Scan()), (Rows{"2", "3", "4"}));
  std::filesystem::rename(PathOf("moved"), PathOf("t"));
  Run({}, "c");
  std::filesystem::remove_all(PathOf("t"));
  EXPECT_EQ(ArchivedRowsAt("born"), (Rows{"2", "3", "4"}));
  EXPECT_EQ(ArchivedRowsAt(2), (Rows{"20", "4"}));
  EXPECT_EQ(RowsOf(archive().Changes({.from = 0, .to = 1})).size() + 1, feed.size());

  Open("c").DropTag("born");
  Sql("INSERT INTO c VALUES (10)");
  Run({.keep = std::chrono::seconds(90)}, "c");
  EXPECT_EQ(Held(), (Rows{"2", "3", "4"}));
  EXPECT_EQ(ArchivedRowsAt(3), Rows{"9"});
  EXPECT_THAT(Problems(digest_), IsEmpty());
}

TEST_F(Archives, VerifyFindsEachKindOfTampering) {
  MakeVersions(3);
  table().AddTag("audit", 1);
  Run();
  const std::string first = digest_;
  Overwrite(3);
  Run();
  const auto finds = [&](const std::string& path, const std::optional<std::string>& bytes,
                         const std::string& text) {
    const auto original = store().Get(path);
    bytes ? WriteFile(path, *bytes) : store().Delete({path});
    EXPECT_THAT(Problems(), Contains(HasSubstr(text))) << path;
    original ? WriteFile(path, *original) : store().Delete({path});
  };
  const std::string commit = vault() + "/_delta_log/" + CommitName(3);
  finds(ArchivedFileOf(1), ReadFile(ArchivedFileOf(2)), "has changed");
  finds(ArchivedFileOf(0), std::nullopt, "is missing");
  finds(commit, ReadFile(commit) + "\n", "has changed");
  finds(commit, std::nullopt, "is missing");
  finds(vault() + "/_delta_log/" + CommitName(4), R"({"commitInfo":{}})", "no manifest lists it");
  finds(vault() + "/_tags/audit.json", std::nullopt, "is missing");
  finds(vault() + "/" + ManifestPath(1), ReadFile(vault() + "/" + ManifestPath(1)) + " ", "does not follow");
  finds(vault() + "/" + ManifestPath(2), std::nullopt, "is missing");
  finds(vault() + "/_delta_log/" + kArchiveMarker, std::nullopt, "is missing");
  EXPECT_THAT(Problems(first), IsEmpty());
  EXPECT_REFUSED(Problems("abc"), kInvalidArgument, "is not a digest");
}

TEST_F(Archives, OnlyTheDigestFindsARewrittenManifest) {
  MakeVersions(2);
  Run();
  const std::string forged = ReadFile(ArchivedFileOf(1));
  Edit(vault() + "/" + ManifestPath(1), Sha256Of(ReadFile(ArchivedFileOf(0))), Sha256Of(forged));
  WriteFile(ArchivedFileOf(0), forged);
  store().Delete({vault() + "/" + kLedgerPath});
  const std::string honest = digest_;
  Overwrite(2);
  Run();
  EXPECT_THAT(Problems(), IsEmpty());
  EXPECT_THAT(Problems(honest), ElementsAre(HasSubstr("no manifest has the given digest")));
}

TEST_F(Archives, ALaterManifestCannotVouchForAChangedFile) {
  MakeVersions(2);
  Run();
  const std::string forged = ReadFile(ArchivedFileOf(1));
  WriteFile(ArchivedFileOf(0), forged);
  Manifest manifest{.changes = ReadArchive(store(), vault()).ledger, .pack = "none"};
  manifest.changes.number = 2;
  manifest.changes.versions.clear();
  manifest.data_files = {
      {ArchivedFileOf(0).substr(vault().size() + 1), std::ssize(forged), Sha256Of(forged)}};
  WriteFile(vault() + "/" + ManifestPath(2), ManifestJson(manifest));
  EXPECT_THAT(Problems(digest_), ElementsAre(HasSubstr("another hash than an earlier manifest")));
}

TEST_F(Archives, RefuseALaterFormat) {
  MakeVersions(1);
  Run();
  Edit(vault() + "/" + kLedgerPath, R"("formatVersion":1)", R"("formatVersion":2)");
  EXPECT_REFUSED(Run(), kUnsupported, "written by a later upriver");
}

TEST_F(Archives, LetTheTableReachWhatItHasLost) {
  MakeVersions(4, "delta.enableChangeDataFeed = true");
  Sql("UPDATE t SET id = 30");
  table().AddTag("audit", 1);
  const auto answers = [&] {
    return std::vector{RowsAt(0),
                       RowsAt("audit"),
                       RowsAt(now() - std::chrono::seconds(90)),
                       RowsOf(session().Sql("SELECT * FROM t VERSION AS OF 2")),
                       RowsOf(table().History()),
                       SortedRowsOf(table().Diff({.from = 0, .to = 3})),
                       SortedRowsOf(table().Changes({.from = 0})),
                       RowsOf(table().Blame({.key = {"id"}, .where = "id = 1"})),
                       RowsOf(table().Bisect({.bad = "id >= 2"})),
                       Column(table().Retention(), "readable"),
                       RowsOf(table().Tags())};
  };
  const auto before = answers();
  Run();
  StripToLatest();
  TakeNotices();
  EXPECT_EQ(answers(), before);
  EXPECT_THAT(TakeNotices(), HasSubstr("come from its archive at " + vault()));
  EXPECT_THAT(Column(table().Verify({.all = true}), "kind"), Not(Contains("tag")));
  EXPECT_THAT(Vacuum({.retain = hours(0), .force = true}), IsEmpty());

  std::filesystem::rename(vault(), PathOf("_moved"));
  EXPECT_REFUSED(RowsAt(0), kVersionUnavailable, "are gone");
  EXPECT_THAT(TakeNotices(), HasSubstr("there is no archive"));
  EXPECT_EQ(RowsOf(NewSession({.archive = PathOf("_moved")}).Open("t").At(0).Scan()), Rows{"0"});
}

TEST_F(Archives, AreNotUsedByATableThatWasRecreated) {
  MakeVersions(3);
  Run();
  std::filesystem::remove_all(PathOf("t/_delta_log"));
  MakeVersions(3);
  StripToLatest();
  EXPECT_REFUSED(RowsAt(0), kVersionUnavailable, "are gone");
  EXPECT_THAT(TakeNotices(), HasSubstr("holds another history"));
}

TEST_F(Archives, GiveBackWhatARestoreRevertOrCloneNeeds) {
  MakeVersions(4);
  const std::string first = FileOf(0);
  Run();
  StripToLatest();
  Advance(days(30));
  table().Restore(0, {.dry_run = true});
  EXPECT_FALSE(std::filesystem::exists(first));

  Sql("REVERT TABLE t VERSION 3");
  EXPECT_EQ(RowsInPlace("t"), Rows{"2"});
  table().Restore(0);
  EXPECT_EQ(RowsInPlace("t"), Rows{"0"});
  EXPECT_EQ(store().Stat(first)->modified, now());
  Sql("CREATE TABLE c SHALLOW CLONE t VERSION AS OF 1");
  Advance(days(30));
  Vacuum();
  EXPECT_EQ(RowsInPlace("c"), Rows{"1"});
}

TEST_F(Archives, NeverGiveBackAChangedFile) {
  MakeVersions(2);
  Run();
  WriteFile(ArchivedFileOf(0), ReadFile(FileOf(1)));
  const std::string first = FileOf(0);
  StripToLatest();
  EXPECT_REFUSED(table().Restore(0), kCorrupt, "has changed since it was archived");
  EXPECT_FALSE(std::filesystem::exists(first));
  EXPECT_EQ(table().At().version(), 1);
}

TEST_F(Archives, RepairTheTableWithoutLoss) {
  MakeVersions(1);
  for (int id = 1; id < 4; ++id) Sql(Format("INSERT INTO t VALUES ({})", id));
  const auto file_of = [&](Version version) {
    return PathOf("t/" + CommitOf(*this, "t", version).adds[0].path);
  };
  const std::vector files = {file_of(0), file_of(1), file_of(2), file_of(3)};
  const Rows history = RowsOf(table().History());
  table().AddTag("audit", 1);
  Run();
  std::filesystem::remove(LogPath(*this, "t", 2));
  EXPECT_REFUSED(Sql("INSERT INTO t VALUES (9)"), kCorrupt, "`upriver repair` brings them back");
  table().Repair({});
  std::filesystem::remove(files[0]);
  WriteFile(files[1], "cut");
  EXPECT_THAT(Column(table().Repair({.dry_run = true}), "action"),
              ElementsAre(StartsWith("copy it back"), StartsWith("copy it back")));
  EXPECT_FALSE(std::filesystem::exists(files[0]));
  std::filesystem::remove(LogPath(*this, "t", 3));
  WriteFile(LogPath(*this, "t", 1), "{\"add\":");
  EXPECT_EQ(Column(table().Repair({.accept_loss = true}), "rows_lost"), (Rows{"0", "0", "0", "0"}));
  EXPECT_EQ(RowsOf(table().History()), history);

  // Only its hash gives this one away.
  WriteFile(files[2], ReadFile(files[3]));
  EXPECT_THAT(Column(table().Verify({.deep = true}), "problem"), Contains(HasSubstr("has changed")));
  EXPECT_THAT(Column(table().Repair({.deep = true}), "repaired"), ElementsAre("true"));
  EXPECT_EQ(RowsInPlace("t"), (Rows{"0", "1", "2", "3"}));

  std::filesystem::remove_all(PathOf("t"));
  EXPECT_THAT(Column(NewSession({.archive = vault()}).Open(PathOf("t")).Repair({}), "repaired"),
              Not(Contains("false")));
  EXPECT_EQ(RowsInPlace("t"), (Rows{"0", "1", "2", "3"}));
  EXPECT_EQ(RowsAt("audit"), (Rows{"0", "1"}));
}

TEST_F(Archives, AreMentionedByAVacuumThatOutrunsThem) {
  MakeVersions(2);
  Run();
  Overwrite(2);
  Overwrite(3);
  Advance(days(8));
  Vacuum({.dry_run = true});
  EXPECT_THAT(TakeNotices(),
              HasSubstr("would end version 2, which the archive at " + vault() + " does not have yet"));
  Run();
  Vacuum();
  EXPECT_THAT(TakeNotices(), HasSubstr("has the versions that end"));
}

TEST_F(Archives, OfASetMakeAWarehouseWithOneDigest) {
  Sql("CREATE DATABASE gold; CREATE TABLE gold.a AS SELECT 1 AS id; CREATE TABLE b AS SELECT 2 AS id");
  const Rows digests = Column(session().OpenSet("*.*").Archive(PathOf("_vault"), {}), "digest");
  ASSERT_THAT(digests, ElementsAre(digests[0], digests[0]));
  Sql("INSERT INTO b VALUES (3)");
  EXPECT_THAT(Column(session().OpenSet("*.*").Archive(PathOf("_vault"), {}), "digest"),
              Not(Contains(digests[0])));

  const Session vaulted = NewSession({.warehouse = PathOf("_vault")});
  EXPECT_EQ(SortedRowsOf(vaulted.Sql("SELECT * FROM gold.a UNION ALL SELECT * FROM b")),
            (Rows{"1", "2", "3"}));
  const VerifyOptions proof{.all = true, .deep = true, .digest = digests[0]};
  EXPECT_THAT(RowsOf(vaulted.OpenSet("*.*").Verify(proof)), IsEmpty());
  EXPECT_THAT(RowsOf(Open("_vault").Verify(proof)), IsEmpty());
  std::filesystem::remove_all(PathOf("_vault/b"));
  EXPECT_THAT(Column(vaulted.OpenSet("*.*").Verify(proof), "path"), ElementsAre(PathOf("_vault/b")));
  EXPECT_THAT(Column(Open("_vault").Verify(proof), "path"), ElementsAre(PathOf("_vault/b")));
}

TEST_F(Archives, TheSummaryCountsBytesAndDeletesNothing) {
  MakeVersions(4);
  table().AddTag("audit", 1);
  const auto size = [&](Version version) { return store().Stat(FileOf(version))->size_bytes; };
  const std::string costs = Format("0|{}|{}|{}|", size(3), size(0) + size(1) + size(2), size(1));
  Advance(hours(2));
  store().before = [](const StoreCall& call) {
    EXPECT_THAT(call.method, testing::AnyOf("Get", "List", "Open", "Stat"));
  };
  EXPECT_EQ(RowsOf(table().RetentionSummary({})), Rows{costs + "0|0"});
  EXPECT_EQ(RowsOf(table().RetentionSummary({hours(1)})), Rows{costs + Format("{}|2", size(0) + size(2))});
}

}  // namespace
}  // namespace upriver
