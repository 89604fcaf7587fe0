#include "ops/investigate/blame.h"

#include <arrow/array/array_binary.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.h"
#include "compare/chained_source.h"
#include "compare/change_result.h"
#include "engine/conditions.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "protocol/statistics.h"
#include "table/timeline.h"

namespace upriver {
namespace {

/// Drops the files in which statistics show that no row matches a predicate on the latest columns.
class Skipper {
 public:
  Skipper(const Context& context, const TableDefinition& latest, Predicate predicate)
      : context_(context), latest_(latest), predicate_(std::move(predicate)) {}

  void Narrow(VersionFiles& side) {
    if (side.files.empty()) return;
    if (std::exchange(definition_, side.definition) != side.definition) {
      filter_.emplace(*definition_, Alignment(*definition_, latest_).ToStored(predicate_), context_);
    }
    std::erase_if(side.files, [&](const DataFile& file) { return !filter_->MayMatch(file); });
  }

 private:
  const Context& context_;
  const TableDefinition& latest_;
  Predicate predicate_;
  DefinitionPtr definition_;
  std::optional<FileFilter> filter_;
};

/// The commits that can be followed up to the latest version, and the version that they start from.
struct Past {
  StatePtr base;  ///< Null if they start with the table.
  std::vector<Commit> commits;
  DefinitionPtr columns;  ///< The latest, each in the widest type that it had.
};

Past ReadPast(const TableHandle& table, const LogListing& listing, const TableState& latest) {
  Version first = RebuildableRanges(listing).back().first;
  std::string reason = "the log before that is gone";
  if (first > 0) ++first;
  // A compacted log file can rebuild a version, but does not tell its commits apart.
  for (Version version = first; version <= latest.version(); ++version) {
    if (listing.FindCommit(version) == nullptr) first = version + 1;
  }
  Past past{.columns = latest.shared_definition()};
  std::set<std::string> dropped;
  if (first <= latest.version()) past.commits = CommitWalk(table, listing, first).ReadTo(latest.version());
  for (auto commit = past.commits.rbegin(); commit != past.commits.rend(); ++commit) {
    const DefinitionPtr& before = commit->changed.before.definition;
    if (before == commit->definition()) continue;
    const DefinitionPtr columns = WideEnoughFor(*before, past.columns);
    const Alignment alignment(*before, *columns);
    if (alignment.clashes.empty()) {
      past.columns = columns;
      for (const std::string& name : alignment.DroppedColumns()) dropped.insert(name);
      continue;
    }
    reason = Format("it changed the type of {}", Join(alignment.clashes));
    first = commit->version() + 1;
    past.commits.erase(past.commits.begin(), commit.base());
    break;
  }
  if (!dropped.empty()) {
    table.context().Warn(Format("what {} held before being dropped is neither searched nor shown",
                                Join({dropped.begin(), dropped.end()})));
  }
  if (first == 0) return past;
  table.context().Warn(Format("changes up to version {} are left out, as {}", first - 1, reason));
  past.base = table.At(listing, first - 1);
  return past;
}

/// Every row that the table ever held, of the files that may match and still exist.
SourcePtr RowsEverHeld(const TableHandle& table, const Past& past, const TableDefinition& latest,
                       const Predicate& predicate, bool& lacks_files) {
  Skipper skipper(table.context(), latest, predicate);
  std::vector<FileDiff> singles;
  const auto add = [&](VersionFiles side) {
    skipper.Narrow(side);
    for (DataFile& file : side.files) {
      singles.push_back({.after = {side.version, side.definition, {std::move(file)}}});
    }
  };
  if (const StatePtr& base = past.base) {
    add({base->version(), base->shared_definition(),
         base->Files(table.context(), FileDetail::kStatistics).ToVector()});
  }
  for (const Commit& commit : past.commits) {
    add(commit.changed.after);
    // A compacted file may outlive those that it was made from.
    add(commit.rearranged.after);
  }
  std::vector<const FileDiff*> all;
  for (const FileDiff& single : singles) all.push_back(&single);
  const std::vector<std::string> lost = FindLostFiles(table, all);
  std::vector<VersionRows> groups;
  for (std::size_t i = 0; i < singles.size(); ++i) {
    lacks_files |= !lost[i].empty();
    if (!lost[i].empty()) continue;
    VersionFiles& single = singles[i].after;
    if (groups.empty() || groups.back().definition != single.definition) {
      groups.push_back({single.version, single.definition});
    }
    groups.back().reads.push_back({std::move(single.files[0])});
  }
  std::vector<SourcePtr> links;
  for (const VersionRows& group : groups) {
    links.push_back(Alignment(*group.definition, latest).Apply(group.Source(table)));
  }
  return std::make_shared<ChainedSource>(latest.schema(), std::move(links));
}

KeySelection MatchingKeys(const TableHandle& table, const Past& past, const TableDefinition& latest,
                          const RowCodec& codec, const std::string& where) {
  const Queries queries(table);
  bool lacks_files = false;
  const SourcePtr rows =
      RowsEverHeld(table, past, latest, PredicateOf(where, latest.schema(), queries), lacks_files);
  if (lacks_files) table.context().Warn("rows that matched only in files since vacuumed cannot be found");
  const auto key_fields = std::span(codec.fields()).first(codec.key_columns());
  const RowCodec key_codec(Type::Struct({key_fields.begin(), key_fields.end()}), {});
  const ArrowSchemaPtr key_schema = ToArrowSchema(key_codec.schema());
  std::vector<std::string> names;
  for (const Field& field : key_fields) names.push_back(QuoteIdentifier(field.name));
  const Stream matches =
      queries.Run(Format("SELECT {} FROM {} AS t WHERE {}", Join(names), queries.Bind(rows),
                         ConditionSql(where, latest.schema(), queries)));
  KeySelection keys(codec);
  while (const Batch batch = Next(matches)) {
    const ArrayPtr encoded = key_codec.Encode(*Conform(batch, key_codec.schema(), key_schema));
    for (std::int64_t row = 0; row < encoded->length(); ++row) {
      keys.Add(static_cast<const arrow::BinaryArray&>(*encoded).GetView(row));
    }
    if (keys.is_exact()) continue;
    throw Error(ErrorCode::kUnsupported,
                Format("the condition matches too many keys to follow: over {}",
                       FormatBytes(KeySelection::kMostBytes)),
                "narrow the condition, or use `upriver changes`");
  }
  return keys;
}

/// The commits that may have changed one of the keys and can still be read, each with only the files to read.
std::deque<Commit> Suspects(const TableHandle& table, std::vector<Commit> commits,
                            const TableDefinition& latest, const KeySelection& keys) {
  Skipper skipper(table.context(), latest, keys.Filter());
  std::vector<const FileDiff*> diffs;
  for (Commit& commit : commits) {
    skipper.Narrow(commit.changed.before);
    skipper.Narrow(commit.changed.after);
    diffs.push_back(&commit.changed);
  }
  const std::vector<std::string> lost = FindLostFiles(table, diffs);
  std::deque<Commit> suspects;
  std::vector<VersionRange> unreadable;
  for (std::size_t i = 0; i < commits.size(); ++i) {
    if (!lost[i].empty()) {
      Extend(unreadable, commits[i].version());
    } else if (!commits[i].changed.empty()) {
      suspects.push_back(std::move(commits[i]));
    }
  }
  if (!unreadable.empty()) {
    table.context().Warn(
        Format("{} may have changed these rows too, but files were vacuumed or deleted since",
               VersionsText(unreadable)));
  }
  return suspects;
}

}  // namespace

Stream Blame(const TableHandle& table, const BlameOptions& options) {
  if (options.key.empty() || Trim(options.where).empty()) {
    throw Error(ErrorCode::kInvalidArgument, "blame needs a key and a condition",
                "for instance, the key id and the condition id = 7");
  }
  const auto timeline = std::make_shared<Timeline>(table);
  const StatePtr latest = table.At(timeline->listing(), timeline->listing().latest());
  Past past = ReadPast(table, timeline->listing(), *latest);
  const TableDefinition& columns = *past.columns;
  const RowCodec codec(columns.schema(), options.key);
  const auto keys = std::make_shared<KeySelection>(MatchingKeys(table, past, columns, codec, options.where));
  std::deque<Commit> commits;
  if (keys->empty()) {
    table.context().Note(Format("no row was found that ever matched {}", options.where));
  } else {
    commits = Suspects(table, std::move(past.commits), columns, *keys);
  }

  std::vector<Field> ours = {
      kCommitVersion, kCommitTimestamp, {"_operation", {Type::kString}}, {"_user", {Type::kString}}};
  if (options.messages) ours.push_back({"_message", {Type::kString}});
  const ChangeResult result(table.context(), columns.schema(), ours);
  return Primed(Concatenate(
      result.schema(), [=, commits = std::move(commits), wanted = past.columns]() mutable -> Stream {
        if (commits.empty()) return nullptr;
        Commit commit = std::move(commits.front());
        commits.pop_front();
        ChangeResult::Stamp stamp = StampOf(commit.version(), *timeline->TimeOf(commit.version()));
        const CommitInfo info = commit.info.value_or(CommitInfo());
        stamp.insert(stamp.end(), {info.operation, info.user_name ? info.user_name : info.user_id});
        if (options.messages) stamp.emplace_back(info.user_metadata);
        const RowDiff diff(table, Comparison::InColumnsOf(table, std::move(commit.changed), *wanted), codec,
                           keys.get());
        return result.Of({table.shared_context(), diff, RepeatedKeys::kLeaveUnpaired}, std::move(stamp));
      }));
}

}  // namespace upriver
