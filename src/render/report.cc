#include "render/report.h"

#include <utility>

#include "base/text.h"
#include "render/diff_json.h"
#include "render/web_assets.h"

// web/src/report/report_data.ts declares the shape of the data.

namespace upriver {
namespace {

/// Of a commit's message or parameter. Writers have put whole files there.
std::string CommitText(const std::string& text) {
  constexpr std::size_t kLongestBytes = 10'000;
  return PageText(Abbreviate(text, kLongestBytes));
}

PageJson ReportedCommit(const Audit::Entry& entry, const Zone& zone) {
  PageJson parameters = PageJson::array();
  for (const auto& [name, value] : entry.parameters) {
    if (value) parameters.push_back(PageJson::array({CommitText(name), CommitText(*value)}));
  }
  PageJson tags = PageJson::array();
  for (const std::string& tag : entry.tags) tags.push_back(PageText(tag));
  PageJson rows;
  if (entry.rows) rows = {{"added", entry.rows->added}, {"removed", entry.rows->removed}};
  return {{"version", entry.version},
          {"time", entry.time ? FormatTime(*entry.time, zone) : ""},
          {"user", CommitText(entry.user)},
          {"operation", CommitText(entry.operation)},
          {"message", CommitText(entry.message)},
          {"parameters", std::move(parameters)},
          {"tags", std::move(tags)},
          {"readable", entry.is_readable},
          {"rows", std::move(rows)},
          {"bytes", {{"added", entry.added_bytes}, {"removed", entry.removed_bytes}}}};
}

PageJson ReportData(const Audit& audit) {
  PageJson commits = PageJson::array();
  for (const Audit::Entry& entry : audit.entries) commits.push_back(ReportedCommit(entry, audit.zone));
  PageJson schema_changes = PageJson::array();
  for (const std::string& change : audit.definition_changes) schema_changes.push_back(CommitText(change));
  return {{"name", PageText(audit.name)},
          {"location", PageText(audit.location)},
          {"made", FormatTime(audit.made, audit.zone)},
          {"madeBy", LibraryVersion()},
          {"from", audit.from},
          {"to", audit.to},
          {"logged", {{"first", audit.logged.first}, {"last", audit.logged.last}}},
          {"commits", std::move(commits)},
          {"schemaChanges", std::move(schema_changes)},
          {"summary", DiffSummaryJson(audit.codec, audit.counts)},
          {"rows", DiffRowsJson(audit.codec, audit.changes, audit.zone)}};
}

}  // namespace

std::string ReportPage(const Audit& audit) {
  // All of the table's text is in the data, and the script puts it into the page as text.
  return Format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; style-src 'nonce-{0}'; script-src 'nonce-{0}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>upriver report</title>
<style nonce="{0}">{1}</style></head>
<body><noscript>This report needs JavaScript. Open it in a browser; it uses no network.</noscript>
<script id="data" type="application/json">{2}</script>
<script nonce="{0}">{3}</script></body></html>
)",
                RandomUuid(), WebAsset("report.css"), ScriptSafe(ReportData(audit)), WebAsset("report.js"));
}

}  // namespace upriver
