#include "retention/pins.h"
#include <algorithm>
#include <cctype>
#include "base/text.h"
#include "retention/availability.h"
#include "retention/deleters.h"
#include "retention/guards.h"
#include "storage/local_folders.h"
#include "table/side_files.h"

namespace upriver {

namespace {

constexpr std::string_view kClonePinKind = "clone";
const std::string kClonePinMessage = "Shallow clone at ";

/// delta-rs's vacuum enters every hidden folder whose name starts with that of a partition column.
void RequireHiddenFolder(const TableState& latest) {
  for (const std::string& column : latest.definition().metadata().partition_columns) {
    if (!std::string_view("_tags").starts_with(column)) continue;
    throw Error(
        ErrorCode::kUnsupported,
        Format("cannot tag {}: other engines would take the folder _tags for a partition by '{}', and "
               "vacuum it",
               latest.root(), column),
        "keep the version with `upriver clone --deep`");
  }
}

/// With the tag written: no deleter that may have missed it is at work, and none has taken what it needs.
void Confirm(const TableHandle& table, const Tag& tag) {
  const std::string action = Format("tag version {}", tag.version);
  const StatePtr latest = table.Latest();
  RequireHiddenFolder(*latest);
  RequireNoVacuum(table, *latest, action);
  for (const UnfinishedCleanup& cleanup : UnfinishedCleanups(table)) {
    if (cleanup.lapsed || tag.version >= cleanup.keeps_from) continue;
    throw Error(ErrorCode::kConflict,
                Format("cannot {}: a log cleanup of {} may be deleting it", action, table.root()),
                "try again in a moment; if it died, `upriver vacuum --unlock` says so and deletes nothing");
  }
  const auto files = table.At(tag.version)->Files(table.context(), FileDetail::kIdentity).ToVector();
  std::vector<const DataFile*> needed;
  for (const DataFile& file : files) needed.push_back(&file);
  RequireFiles(table, tag.version, needed, "tag");
  VerifyTag(table, tag);
}

std::string ClonePinName(std::string_view target) {
  constexpr std::size_t kLongest = 40;
  std::string leaf(target.substr(target.rfind('/') + 1, kLongest));
  std::ranges::replace_if(leaf, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return Format("clone-{}-{}", leaf, RandomUuid().substr(0, 8));
}

void DropClonePin(const TableHandle& source, const TableHandle& clone, const SideFile& pin) {
  const std::string name = PropertyOr(pin.fields, "tag", "");
  try {
    source.store().Delete({TagLocation(source, name)});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    clone.context().Warn(Format("the tag '{}' stays on {}: {}", name, source.root(), error.what()));
  }
  DeleteSideFile(clone, pin.name);
}

/// A clone that was copied, rather than moved, shares its tag with the original. Gives where that one is.
/// A link to a clone counts as a copy, since dropping the link leaves the clone.
std::optional<std::string> OriginalOf(const TableHandle& clone, const SideFile& pin) {
  const std::string made_at = PropertyOr(pin.fields, "target", clone.root());
  const bool is_elsewhere = IsLink(clone.root())
                                ? made_at != clone.root()
                                : CanonicalLocation(made_at) != CanonicalLocation(clone.root());
  const bool is_copy = is_elsewhere && clone.store().Stat(SideFileLocation(made_at, pin.name));
  return is_copy ? std::optional(made_at) : std::nullopt;
}

}  // namespace

Tag PlanTag(const TableHandle& table, const std::string& name, Version version, const std::string& message) {
  RequireNotArchive(table, "tag");
  const auto digest = CommitSha256(table, version);
  if (!digest) {
    throw Error(ErrorCode::kVersionUnavailable,
                Format("cannot tag version {} of {}: its commit file is gone", version, table.root()),
                "tag a later version, or keep this one with `upriver clone --deep`");
  }
  return {name, version, *digest, table.context().now(), Context::user(), message};
}

void PublishTag(const TableHandle& table, const Tag& tag) {
  const std::string location = TagLocation(table, tag.name);
  const std::string json = TagJson(tag);
  const bool is_free =
      table.is_rehearsal() ? !table.store().Stat(location) : PublishOnce(table.store(), location, json);
  if (!is_free) {
    throw Error(ErrorCode::kAlreadyExists, Format("{} already has a tag '{}'", table.root(), tag.name),
                "choose another name, or drop that tag first");
  }
  try {
    Confirm(table, tag);
  } catch (const Error&) {
    if (table.store().Get(location) == json) table.store().Delete({location});
    throw;
  }
}

void RequireUntagged(const TableHandle& table, std::string_view action,
                     const std::set<std::string>& excused) {
  std::vector<std::string> tags = TagNames(table);
  std::erase_if(tags, [&](const std::string& name) { return excused.contains(name); });
  if (tags.empty()) return;
  throw Error(ErrorCode::kDenied,
              Format("cannot {} {}: it has {} ({})", action, table.root(), Plural(std::ssize(tags), "tag"),
                     Join(tags)),
              "drop each tag first, or the shallow clone that holds it");
}

std::vector<HeldTag> HeldTags(const TableHandle& clone) {
  std::vector<HeldTag> tags;
  for (const SideFile& pin : ReadSideFiles(clone, kClonePinKind)) {
    if (pin.fields.contains("source") && !OriginalOf(clone, pin))
      tags.push_back({pin.fields.at("source"), PropertyOr(pin.fields, "tag", "")});
  }
  return tags;
}

void ReleaseTags(const TableHandle& clone, bool deletes_files) {
  for (const SideFile& pin : ReadSideFiles(clone, kClonePinKind)) {
    if (!pin.fields.contains("source")) continue;
    const TableHandle source = clone.Sibling(pin.fields.at("source"));
    const std::optional<std::string> original = OriginalOf(clone, pin);
    if (deletes_files && !original) {
      DropClonePin(source, clone, pin);
    } else {
      clone.context().Note(
          Format("the clone at {} can still be read by its path, so its tag '{}' stays on {}",
                 original.value_or(clone.root()), PropertyOr(pin.fields, "tag", ""), source.root()));
    }
  }
}

std::optional<std::string> CloneHolding(const Tag& tag) {
  if (!tag.name.starts_with("clone-") || !tag.message.starts_with(kClonePinMessage)) return std::nullopt;
  return tag.message.substr(kClonePinMessage.size());
}

void PinForClone(const TableHandle& table, const TableState& source, const TableHandle& target) {
  table.context().RequireWritable("clone a table");
  const std::string name = ClonePinName(target.root());
  const std::string pin = WriteSideFile(target, kClonePinKind,
                                        {{"source", table.root()}, {"target", target.root()}, {"tag", name}});
  try {
    if (!table.log().StatCommit(source.version()) && !table.log().FetchCommit(source.version())) {
      table.At(source.version());  // Throws if a log cleanup has ended it meanwhile.
      throw Error(ErrorCode::kUnsupported, "only a checkpoint is left of it");
    }
    PublishTag(table, PlanTag(table, name, source.version(), kClonePinMessage + target.root()));
  } catch (const Error& error) {
    DeleteSideFile(target, pin);
    const ErrorCode code = error.code();
    if (code != ErrorCode::kDenied && code != ErrorCode::kStorage && code != ErrorCode::kUnsupported) throw;
    RequireNoVacuum(table, *table.Latest(), "clone");
    table.context().Warn(
        Format("version {} of {} could not be tagged, so a vacuum there can break this clone: {}",
               source.version(), table.root(), error.what()));
  }
}

void UnpinClone(const TableHandle& source, const TableHandle& target) {
  if (target.log().Exists()) return;
  for (const SideFile& pin : ReadSideFiles(target, kClonePinKind)) {
    if (PropertyOr(pin.fields, "source", "") == source.root()) DropClonePin(source, target, pin);
  }
}

}  // namespace upriver
