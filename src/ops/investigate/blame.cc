#include "ops/investigate/blame.h"

#include <arrow/array/array_binary.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "compare/chained_source.h"
#include "compare/change_result.h"
#include "engine/conditions.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "protocol/file_key.h"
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

/// Commits that follow one another, and the version that they start from, which is -1 at the table's start.
struct UnbrokenRun {
  Version base = 0;
  Version last = 0;
};

/// A gap in the log ends a run. So does a compacted log file, which does not tell its commits apart.
std::vector<UnbrokenRun> UnbrokenRuns(const LogListing& listing) {
  std::vector<UnbrokenRun> runs;
  for (const VersionRange& range : RebuildableRanges(listing)) {
    for (Version version = range.first; version <= range.last; ++version) {
      const bool has_commit = listing.FindCommit(version) != nullptr;
      if (has_commit && version > range.first) {
        runs.back().last = version;
      } else {
        runs.push_back({has_commit && version == 0 ? -1 : version, version});
      }
    }
  }
  return runs;
}

/// The commits that can be followed, and the versions that their runs start from.
struct Past {
  std::vector<StatePtr> bases;
  std::vector<Commit> commits;
  DefinitionPtr columns;  ///< The latest, each in the widest type that it had.
};

/// Goes back from the latest version, for as long as the rows fit the latest columns.
class PastReader {
 public:
  PastReader(const TableHandle& table, const LogListing& listing, const TableState& latest)
      : table_(table),
        listing_(listing),
        past_{.columns = latest.shared_definition()},
        start_(latest.version()) {}

  Past Read() {
    const std::vector<UnbrokenRun> runs = UnbrokenRuns(listing_);
    for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
      try {
        if (!Prepend(*run)) break;
      } catch (const Error& error) {
        if (!IsUnreadable(error) || run == runs.rbegin()) throw;
        reason_ = Format("the log before that cannot be read: {}", error.what());
        break;
      }
    }
    const Context& context = table_.context();
    if (!dropped_.empty()) {
      context.Warn(Format("what {} held before being dropped is neither searched nor shown",
                          Join({dropped_.begin(), dropped_.end()})));
    }
    if (start_ >= 0) context.Warn(Format("changes up to version {} are left out, as {}", start_, reason_));
    if (!gaps_.empty())
      context.Warn(Format("changes in {} are left out, as the log has a gap there", VersionsText(gaps_)));
    return std::move(past_);
  }

 private:
  /// Widens the columns to hold rows of an earlier definition. False if no type holds both.
  bool Admit(const TableDefinition& earlier) {
    const DefinitionPtr columns = WideEnoughFor(earlier, past_.columns);
    const Alignment alignment(earlier, *columns);
    if (!alignment.clashes.empty()) {
      reason_ = Format("it changed the type of {}", Join(alignment.clashes));
      return false;
    }
    past_.columns = columns;
    for (const std::string& name : alignment.DroppedColumns()) dropped_.insert(name);
    return true;
  }

  /// Adds as much of the run as fits, and says whether that was all of it.
  bool Prepend(const UnbrokenRun& run) {
    std::vector<Commit> commits;
    if (run.base < run.last) commits = CommitWalk(table_, listing_, run.base + 1).ReadTo(run.last);
    StatePtr base = run.base < 0 ? nullptr : table_.At(listing_, run.base);
    if (base) base->Files(table_.context(), FileDetail::kStatistics);
    const bool follows_gap = run.last < start_;
    if (follows_gap && !Admit(*(commits.empty() ? base->shared_definition() : commits.back().definition())))
      return false;

    auto first = commits.end();
    for (; first != commits.begin(); --first) {
      const Commit& commit = *std::prev(first);
      const DefinitionPtr& before = commit.changed.before.definition;
      if (before != commit.definition() && !Admit(*before)) break;
    }
    const bool is_whole = first == commits.begin();
    if (!is_whole) base = table_.At(listing_, std::prev(first)->version());
    if (follows_gap) gaps_.insert(gaps_.begin(), {run.last + 1, start_});
    start_ = base ? base->version() : -1;
    if (base) past_.bases.insert(past_.bases.begin(), base);
    past_.commits.insert(past_.commits.begin(), std::move_iterator(first), std::move_iterator(commits.end()));
    return is_whole;
  }

  const TableHandle& table_;
  const LogListing& listing_;
  Past past_;
  Version start_;  ///< The changes up to this version are not in `past_`.
  std::string reason_ = "the log before that is gone";
  std::vector<VersionRange> gaps_;
  std::set<std::string> dropped_;
};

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
  std::set<std::string> in_earlier_base;
  for (const StatePtr& base : past.bases) {
    std::vector<DataFile> files = base->Files(table.context(), FileDetail::kStatistics).ToVector();
    std::erase_if(files, [&](const DataFile& file) { return !in_earlier_base.insert(FileKey(file)).second; });
    add({base->version(), base->shared_definition(), std::move(files)});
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
  Past past = PastReader(table, timeline->listing(), *latest).Read();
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
