#include "ops/keep/tag.h"

#include <arrow/type.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <cctype>

#include "base/result_builder.h"
#include "base/text.h"
#include "protocol/limits.h"
#include "retention/availability.h"
#include "retention/branch_pins.h"
#include "retention/guards.h"
#include "retention/offline.h"
#include "retention/pins.h"
#include "table/reference.h"
#include "table/tags.h"

namespace upriver {
namespace {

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

ResultBuilder TagRows() {
  return ResultBuilder({arrow::field("name", arrow::utf8()), arrow::field("version", arrow::int64()),
                        arrow::field("created", TimestampType()), arrow::field("message", arrow::utf8()),
                        arrow::field("readable", arrow::boolean())});
}

void AddRow(ResultBuilder& rows, const Tag& tag, bool readable) {
  rows.Add({tag.name, tag.version, tag.created, tag.message.empty() ? Cell() : Cell(tag.message), readable});
}

/// Whoever has deleted a clone by hand has to drop its tag, so that is not refused.
void WarnOfClone(const TableHandle& table, const std::string& name) {
  try {
    const std::optional<Tag> tag = ReadTag(table, name);
    const std::optional<std::string> clone = tag ? CloneHolding(*tag) : std::nullopt;
    if (!tag || !clone) return;
    table.context().Warn(
        Format("the tag '{}' kept the files of the shallow clone at {}; if that is still in use, tag version "
               "{} again before a vacuum breaks it",
               name, *clone, tag->version));
  } catch (const Error& error) {
    if (!IsUnreadable(error)) throw;
  }
}

}  // namespace

Stream DescribeTags(const TableHandle& table, const std::vector<std::string>& names) {
  ResultBuilder rows = TagRows();
  const LogListing listing = table.log().ListTable(ListDetail::kNames);
  if (names.empty()) {
    RequireCatalogIfManaged(table, listing);
    return rows.Finish();
  }
  const LogSurvey survey = SurveyLog(table, listing);
  const std::vector<VersionRange> readable = OnlineRanges(table, survey, ReadableRanges(table, survey));
  for (const std::string& name : names) {
    std::optional<Tag> tag;
    try {
      tag = ReadTag(table, name);
      if (!tag) continue;
      VerifyTag(table, *tag);
      AddRow(rows, *tag, FindRange(readable, tag->version) != nullptr);
    } catch (const Error& error) {
      if (!IsUnreadable(error)) throw;
      table.context().Warn(error.what());
      if (tag) {
        AddRow(rows, *tag, false);
      } else {
        rows.Add({name, {}, {}, {}, false});
      }
    }
  }
  return rows.Finish();
}

Tag PlanNamedTag(const TableHandle& table, const std::string& name, const Ref& at) {
  table.context().RequireWritable("add a tag");
  RequireTagName(name, table.context());
  const std::string& message = table.context().options().message;
  if (!IsUtf8(message)) throw Error(ErrorCode::kInvalidArgument, "the tag's message is not UTF-8");
  if (!IsUtf8(Context::user())) throw Error(ErrorCode::kInvalidArgument, "the user's name is not UTF-8");
  if (std::cmp_greater(message.size(), kMaxActionBytes)) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the tag's message is longer than the limit of {}", FormatBytes(kMaxActionBytes)),
                "make it shorter");
  }
  return PlanTag(table, name, ResolveState(table, at)->version(), message);
}

void NoteForeignVacuums(const Context& context, const std::string& kept) {
  context.Note(
      Format("upriver's vacuum and log cleanup will keep {}, but those of other engines ignore tags; "
             "if another engine vacuums the table, keep a copy with `upriver archive`",
             kept));
}

Stream NewTagResult(const Tag& tag) {
  ResultBuilder rows = TagRows();
  AddRow(rows, tag, true);
  return rows.Finish();
}

Stream AddTag(const TableHandle& table, const std::string& name, const Ref& at) {
  const Tag tag = PlanNamedTag(table, name, at);
  PublishTag(table, tag);
  NoteForeignVacuums(table.context(), Format("version {}", tag.version));
  return NewTagResult(tag);
}

Stream DropTag(const TableHandle& table, const std::string& name) {
  table.context().RequireWritable("drop a tag");
  if (!FitsTagFile(name) || !table.store().Stat(TagLocation(table, name))) {
    table.log().ListTable(ListDetail::kNames);
    throw Error(ErrorCode::kNotFound, Format("{} has no tag '{}'", table.root(), name),
                "`upriver tag list` shows its tags");
  }
  Stream dropped = table.log().Exists() ? DescribeTags(table, {name}) : TagRows().Finish();
  RequireNoArchiveAt(table, "drop a tag of");
  RequireNoBranchPin(table, name);
  WarnOfClone(table, name);
  table.store().Delete({TagLocation(table, name)});
  return dropped;
}

Stream ListTags(const TableHandle& table) { return DescribeTags(table, TagNames(table)); }

}  // namespace upriver
