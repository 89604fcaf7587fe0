#include "ops/sets/tag_all.h"

#include <algorithm>

#include "base/text.h"
#include "ops/keep/tag.h"
#include "retention/branch_pins.h"
#include "retention/pins.h"

namespace upriver {
namespace {

/// Takes back the tags of a run that failed, and gives the tables on which that failed too.
std::vector<std::string> WithdrawTags(const TableGroup& tables, const std::vector<char>& is_new,
                                      const std::string& name) {
  std::vector<std::string> left;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    try {
      if (is_new[i] != 0) tables.table(i).store().Delete({TagLocation(tables.table(i), name)});
    } catch (const Error&) {
      left.push_back(tables.label(i));
    }
  }
  return left;
}

}  // namespace

Stream AddTagToAll(const TableGroup& given, const std::string& name, const Ref& at) {
  const TableGroup tables = given.ForChange();
  const Ref instant = tables.OneInstant(at);
  std::vector<Tag> tags(tables.size());
  std::vector<char> is_there(tables.size());
  tables.ForEach([&](std::size_t i) {
    tags[i] = PlanNamedTag(tables.table(i), name, instant);
    const std::optional<Tag> existing = ReadTag(tables.table(i), name);
    if (!existing) return;
    if (existing->version != tags[i].version) {
      throw Error(ErrorCode::kAlreadyExists,
                  Format("it already has a tag '{}', on version {}", name, existing->version),
                  "choose another name, or drop that tag first");
    }
    VerifyTag(tables.table(i), *existing);
    is_there[i] = 1;
  });

  std::vector<char> is_new(tables.size());
  std::vector<Stream> results(tables.size());
  try {
    tables.ForEach([&](std::size_t i) {
      if (is_there[i] != 0) {
        results[i] = DescribeTags(tables.table(i), {name});
      } else {
        PublishTag(tables.table(i), tags[i]);
        is_new[i] = 1;
        results[i] = NewTagResult(tags[i]);
      }
    });
  } catch (const Error& error) {
    const std::vector<std::string> left = WithdrawTags(tables, is_new, name);
    if (left.empty()) throw;
    throw Error(error.code(), error.what(),
                Format("the tag stays on {}; run the command again to finish", Join(left)));
  }
  const Context& context = given.context();
  context.Note(
      "no Delta commit spans tables, so a job that was running at that moment may have reached only some of "
      "them");
  NoteForeignVacuums(context, "these versions");
  return tables.Join(results);
}

Stream DropTagFromAll(const TableGroup& given, const std::string& name) {
  const TableGroup tables = given.ForChange();
  given.context().RequireWritable("drop a tag");
  std::vector<char> has_it(tables.size());
  tables.ForEach([&](std::size_t i) {
    has_it[i] = std::ranges::count(TagNames(tables.table(i)), name) > 0 ? 1 : 0;
    if (has_it[i] != 0) RequireNoBranchPin(tables.table(i), name);
  });
  if (std::ranges::count(has_it, 1) == 0) {
    throw Error(ErrorCode::kNotFound, Format("none of the tables has a tag '{}'", name),
                "`upriver tag list` shows their tags");
  }
  std::vector<Stream> results(tables.size());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    try {
      if (has_it[i] != 0) results[i] = DropTag(tables.table(i), name);
    } catch (const Error& error) {
      throw Error(error.code(), Format("{}: {}", tables.label(i), error.what()),
                  "the tables before it no longer have the tag; run the same command again to finish");
    }
  }
  return tables.Join(results);
}

}  // namespace upriver
