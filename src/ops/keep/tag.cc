#include "ops/keep/tag.h"

#include <arrow/type.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <cctype>

#include "base/result_builder.h"
#include "base/text.h"
#include "protocol/limits.h"
#include "retention/availability.h"
#include "retention/deleters.h"
#include "retention/guards.h"
#include "table/reference.h"
#include "table/side_files.h"
#include "table/tags.h"

namespace upriver {
namespace {

constexpr std::string_view kClonePinKind = "clone";

bool IsUtf8(std::string_view text) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(text);
}

void RequireTagName(const std::string& name, const Context& context) {
  const auto refuse = [&](std::string_view why) {
    return Error(ErrorCode::kInvalidArgument, Format("'{}' cannot name a tag: {}", name, why),
                 "choose a name such as q1-close");
  };
  const auto is_control = [](unsigned char c) { return std::iscntrl(c) != 0; };
  if (name.empty() || Trim(name) != name) throw refuse("it is empty, or starts or ends with a space");
  if (!IsUtf8(name) || std::ranges::any_of(name, is_control)) throw refuse("it is not printable UTF-8");
  if (!FitsTagFile(name)) throw refuse("it is too long");
  try {
    if (std::holds_alternative<TagName>(ParseRef(name, context))) return;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument) throw;
  }
  throw refuse("it reads as a version or a time");
}

/// delta-rs's vacuum enters every hidden folder whose name starts with that of a partition column.
void RequireHiddenFolder(const TableState& latest) {
  for (const std::string& column : latest.definition().metadata().partition_columns) {
    if (!std::string_view("_tags").starts_with(column)) continue;
    throw Error(
        ErrorCode::kUnsupported,
        Format("cannot tag {}: other engines would take the folder _tags for a partition by '{}', and "
               "vacuum it",
               latest.log().root(), column),
        "keep the version with `upriver clone --deep`");
  }
}

/// With the tag written: no deleter that may have missed it is at work, and none has taken what it needs.
void Confirm(const DeltaLog& log, const Tag& tag) {
  const std::string action = Format("tag version {}", tag.version);
  const StatePtr latest = TableState::Load(log);
  RequireHiddenFolder(*latest);
  RequireNoVacuum(*latest, action);
  for (const UnfinishedCleanup& cleanup : UnfinishedCleanups(log)) {
    if (cleanup.lapsed || tag.version >= cleanup.keeps_from) continue;
    throw Error(ErrorCode::kConflict,
                Format("cannot {}: a log cleanup of {} may be deleting it", action, log.root()),
                "try again in a moment; if it died, `upriver vacuum --unlock` says so and deletes nothing");
  }
  const auto files = TableState::Load(log, tag.version)->Files(FileDetail::kIdentity).ToVector();
  std::vector<const DataFile*> needed;
  for (const DataFile& file : files) needed.push_back(&file);
  RequireFiles(log, tag.version, needed, "tag");
  VerifyTag(log, tag);
}

Tag Publish(const DeltaLog& log, const std::string& name, Version version, const std::string& message) {
  const auto digest = CommitSha256(log, version);
  if (!digest) {
    throw Error(ErrorCode::kVersionUnavailable,
                Format("cannot tag version {} of {}: its commit file is gone", version, log.root()),
                "tag a later version, or keep this one with `upriver clone --deep`");
  }
  Tag tag{name, version, *digest, log.context().now(), Context::user(), message};
  const std::string location = TagLocation(log, name);
  const std::string json = TagJson(tag);
  if (!PublishOnce(log.store(), location, json)) {
    throw Error(ErrorCode::kAlreadyExists, Format("{} already has a tag '{}'", log.root(), name),
                "choose another name, or drop that tag first");
  }
  try {
    Confirm(log, tag);
  } catch (const Error&) {
    if (log.store().Get(location) == json) log.store().Delete({location});
    throw;
  }
  return tag;
}

ResultBuilder TagRows() {
  return ResultBuilder({arrow::field("name", arrow::utf8()), arrow::field("version", arrow::int64()),
                        arrow::field("created", TimestampType()), arrow::field("message", arrow::utf8()),
                        arrow::field("readable", arrow::boolean())});
}

void AddRow(ResultBuilder& rows, const Tag& tag, bool readable) {
  rows.Add({tag.name, tag.version, tag.created, tag.message.empty() ? Cell() : Cell(tag.message), readable});
}

/// A tag that cannot be verified still gets its row, so that the user can see it and drop it.
Stream DescribeTags(const DeltaLog& log, const std::vector<std::string>& names) {
  ResultBuilder rows = TagRows();
  const LogListing listing = log.ListTable(ListDetail::kNames);
  if (names.empty()) return rows.Finish();
  const std::vector<VersionRange> readable = ReadableRanges(log, SurveyLog(log, listing));
  for (const std::string& name : names) {
    std::optional<Tag> tag;
    try {
      tag = ReadTag(log, name);
      if (!tag) continue;
      VerifyTag(log, *tag);
      AddRow(rows, *tag, FindRange(readable, tag->version) != nullptr);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      log.context().Warn(error.what());
      if (tag) {
        AddRow(rows, *tag, false);
      } else {
        rows.Add({name, {}, {}, {}, false});
      }
    }
  }
  return rows.Finish();
}

std::string ClonePinName(std::string_view target) {
  constexpr std::size_t kLongest = 40;
  std::string leaf(target.substr(target.rfind('/') + 1, kLongest));
  std::ranges::replace_if(leaf, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return Format("clone-{}-{}", leaf, RandomUuid().substr(0, 8));
}

void DropClonePin(const DeltaLog& source, const DeltaLog& clone, const SideFile& pin) {
  const std::string name = PropertyOr(pin.fields, "tag", "");
  try {
    source.store().Delete({TagLocation(source, name)});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    clone.context().Warn(Format("the tag '{}' stays on {}: {}", name, source.root(), error.what()));
  }
  DeleteSideFile(clone, pin.name);
}

}  // namespace

Stream AddTag(const DeltaLog& log, const std::string& name, const Ref& at) {
  log.context().RequireWritable("add a tag");
  RequireTagName(name, log.context());
  const std::string& message = log.context().options().message;
  if (!IsUtf8(message)) throw Error(ErrorCode::kInvalidArgument, "the tag's message is not UTF-8");
  if (!IsUtf8(Context::user())) throw Error(ErrorCode::kInvalidArgument, "the user's name is not UTF-8");
  if (std::cmp_greater(message.size(), kMaxActionBytes)) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the tag's message is longer than the limit of {}", FormatBytes(kMaxActionBytes)),
                "make it shorter");
  }
  const Tag tag = Publish(log, name, ResolveState(log, at)->version(), message);
  log.context().Note(
      Format("upriver's vacuum and log cleanup will keep version {}, but those of other engines ignore tags; "
             "if another engine vacuums this table, keep a copy with `upriver clone --deep`",
             tag.version));
  ResultBuilder rows = TagRows();
  AddRow(rows, tag, true);
  return rows.Finish();
}

Stream DropTag(const DeltaLog& log, const std::string& name) {
  log.context().RequireWritable("drop a tag");
  if (!FitsTagFile(name) || !log.store().Stat(TagLocation(log, name))) {
    log.ListTable(ListDetail::kNames);
    throw Error(ErrorCode::kNotFound, Format("{} has no tag '{}'", log.root(), name),
                "`upriver tag list` shows its tags");
  }
  Stream dropped = log.Exists() ? DescribeTags(log, {name}) : TagRows().Finish();
  log.store().Delete({TagLocation(log, name)});
  return dropped;
}

Stream ListTags(const DeltaLog& log) { return DescribeTags(log, TagNames(log)); }

void RequireUntagged(const DeltaLog& log, std::string_view action) {
  log.context().RequireWritable(Format("{} a table", action));
  const std::vector<std::string> tags = TagNames(log);
  if (tags.empty()) return;
  throw Error(
      ErrorCode::kDenied,
      Format("cannot {} {}: it has {} ({})", action, log.root(), Plural(std::ssize(tags), "tag"), Join(tags)),
      "drop each tag first, or the shallow clone that holds it");
}

void PrepareDrop(const DeltaLog& log, bool deletes_files) {
  RequireUntagged(log, "drop");
  for (const SideFile& pin : ReadSideFiles(log, kClonePinKind)) {
    if (!pin.fields.contains("source")) continue;
    const DeltaLog source(log.shared_context(), log.shared_store(), pin.fields.at("source"));
    // A clone that was copied, rather than moved, shares its tag with the original.
    const std::string made_at = PropertyOr(pin.fields, "target", log.root());
    const bool is_copy = CanonicalLocation(made_at) != CanonicalLocation(log.root()) &&
                         log.store().Stat(SideFileLocation(made_at, pin.name));
    if (deletes_files && !is_copy) {
      DropClonePin(source, log, pin);
    } else {
      log.context().Note(Format("the clone at {} can still be read by its path, so its tag '{}' stays on {}",
                                is_copy ? made_at : log.root(), PropertyOr(pin.fields, "tag", ""),
                                source.root()));
    }
  }
}

void PinForClone(const TableState& source, const DeltaLog& target) {
  const DeltaLog& log = source.log();
  log.context().RequireWritable("clone a table");
  const std::string name = ClonePinName(target.root());
  const std::string pin = WriteSideFile(target, kClonePinKind,
                                        {{"source", log.root()}, {"target", target.root()}, {"tag", name}});
  try {
    if (!log.store().Stat(log.CommitLocation(source.version()))) {
      TableState::Load(log, source.version());  // Throws if a log cleanup has ended it meanwhile.
      throw Error(ErrorCode::kUnsupported, "only a checkpoint is left of it");
    }
    Publish(log, name, source.version(), "Shallow clone at " + target.root());
  } catch (const Error& error) {
    DeleteSideFile(target, pin);
    const ErrorCode code = error.code();
    if (code != ErrorCode::kDenied && code != ErrorCode::kStorage && code != ErrorCode::kUnsupported) throw;
    RequireNoVacuum(*TableState::Load(log), "clone");
    log.context().Warn(
        Format("version {} of {} could not be tagged, so a vacuum there can break this clone: {}",
               source.version(), log.root(), error.what()));
  }
}

void UnpinClone(const DeltaLog& source, const DeltaLog& target) {
  if (target.Exists()) return;
  for (const SideFile& pin : ReadSideFiles(target, kClonePinKind)) {
    if (PropertyOr(pin.fields, "source", "") == source.root()) DropClonePin(source, target, pin);
  }
}

}  // namespace upriver
