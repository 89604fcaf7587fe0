#include "render/report.h"

#include <arrow/array/array_base.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/value_text.h"
#include "render/chart.h"
#include "render/report_assets.h"

namespace upriver {
namespace {

constexpr std::size_t kLongestText = 300;

Html Totals(const Audit& audit) {
  const auto total = [](const char* style, std::int64_t count, const char* label) {
    return Markup(R"(<div><b class="{}">{}</b> {}</div>)", style, Grouped(count), label);
  };
  Html totals = total("plus", audit.counts.inserts, "inserted");
  if (audit.codec.has_key()) totals += total("tilde", audit.counts.updates, "updated");
  return totals += total("minus", audit.counts.deletes, "deleted");
}

Html TimelineSection(const Audit& audit) {
  const VersionRange shown{audit.entries.front().version, audit.entries.back().version};
  Html limit;
  if (shown.first > audit.logged.first || shown.last < audit.logged.last) {
    limit = Markup(R"(<p class="faint">Only versions {} are shown. The log holds {}.</p>)",
                   FormatRanges({shown}), FormatRanges({audit.logged}));
  }
  return Markup(R"(<section><div class="bar"><h2>Timeline</h2><span class="legend added">added</span>
<span class="legend removed">removed</span><span class="legend range">compared below</span>
<span class="legend undo">restore or revert</span><span class="legend tag">tag</span>
<span class="legend unreadable">unreadable</span></div>{}{}</section>)",
                TimelineChart(audit), limit);
}

Html Details(const Audit::Entry& entry) {
  Html details;
  for (const std::string& tag : entry.tags) details += Markup(R"(<span class="chip tag">{}</span> )", tag);
  if (!entry.is_readable) details += Markup(R"(<span class="chip">unreadable</span> )");
  std::vector<std::string> parameters;
  for (const auto& [name, value] : entry.parameters) {
    if (!value || value->empty() || value == "[]" || value == "{}" || value == "false") continue;
    parameters.push_back(Format("{}: {}", name, Abbreviate(*value, kLongestText)));
  }
  return details +=
         Markup("{} <small>{}</small>", Abbreviate(entry.message, kLongestText), Join(parameters, " · "));
}

Html Amounts(std::int64_t added, std::int64_t removed, std::string (*text)(std::int64_t)) {
  Html amounts;
  if (added > 0) amounts += Markup(R"(<span class="plus">+{}</span> )", text(added));
  if (removed > 0) amounts += Markup(R"(<span class="minus">−{}</span>)", text(removed));
  return amounts;
}

Html CommitsSection(const Audit& audit) {
  const auto [low, high] = std::minmax(audit.from, audit.to);
  Html rows;
  for (const Audit::Entry& entry : audit.entries | std::views::reverse) {
    rows += Markup(
        R"(<tr id="v{0}" class="{1}"><td class="number">{0}<td class="tight">{2}<td>{3}<td class="tight">{4})"
        R"(<td class="wide">{5}<td class="number">{6}<td class="number">{7}</tr>)"
        "\n",
        entry.version, entry.version > low && entry.version <= high ? "range" : "",
        entry.time ? FormatTime(*entry.time, audit.zone) : "", Abbreviate(entry.user, kLongestText),
        Abbreviate(entry.operation, kLongestText), Details(entry),
        entry.rows ? Amounts(entry.rows->added, entry.rows->removed, Grouped) : Markup("?"),
        Amounts(entry.added_bytes, entry.removed_bytes, FormatBytes));
  }
  return Markup(R"(<section><div class="bar"><h2>Commits</h2><span id="shown" class="faint"></span>
<label><input id="only" type="checkbox"> only those compared</label>
<input id="search" type="search" placeholder="Filter by who, when or what" aria-label="Filter the commits"></div>
<div class="scroll"><table id="commits"><thead><tr><th class="number">Version<th>When<th>Who<th>What<th>Details
<th class="number">Rows<th class="number">Bytes</thead><tbody>
{}</tbody></table></div></section>)",
                rows);
}

Html CellValue(const arrow::Array& column, std::int64_t row, const Zone& zone) {
  if (column.IsNull(row)) return Markup(R"(<span class="null">NULL</span>)");
  const std::string text = Abbreviate(ValueText(column, row, zone), kLongestText);
  // Quotes show what could not be seen otherwise, or would pass for NULL.
  return text.empty() || text == "NULL" || Trim(text) != text ? Markup("“{}”", text) : Html::Text(text);
}

const char* ChangeClass(const RowChange& change) {
  if (!change.before) return "insert";
  return change.after ? "update" : "delete";
}

Html ChangeRow(const Audit& audit, const RowChange& change) {
  const RowCodec& codec = audit.codec;
  const std::array images = {change.before ? *change.before : *change.after,
                             change.after ? *change.after : *change.before};
  const std::vector<ArrayPtr> columns = codec.Decode(images);
  const auto before = codec.Cells(images[0]);
  const auto after = codec.Cells(images[1]);
  Html row = Markup(R"(<tr class="{0}"><td>{0}{1})", ChangeClass(change),
                    change.count > 1 ? " × " + Grouped(change.count) : "");
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const arrow::Array& column = *columns[codec.order()[i]];
    const Html now = CellValue(column, 1, audit.zone);
    row += Markup(R"(<td class="{}">{})", codec.fields()[i].type.is_numeric() ? "number" : "",
                  before[i] == after[i]
                      ? now
                      : Markup("<del>{}</del> → <ins>{}</ins>", CellValue(column, 0, audit.zone), now));
  }
  return row += Markup("</tr>\n");
}

Html DiffTable(const Audit& audit) {
  const RowCodec& codec = audit.codec;
  Html head;
  for (std::size_t i = 0; i < codec.fields().size(); ++i) {
    const std::int64_t updates = audit.counts.by_field[i];
    Html remark;
    if (codec.has_key() && i < codec.key_columns()) remark = Markup(" <small>key</small>");
    if (updates > 0) remark = Markup(R"( <small class="tilde">{} changed</small>)", Grouped(updates));
    head += Markup(R"(<th class="{}">{}{})", codec.fields()[i].type.is_numeric() ? "number" : "",
                   codec.fields()[i].name, remark);
  }
  Html rows;
  for (const RowChange& change : audit.changes) rows += ChangeRow(audit, change);
  return Markup(
      "<div class=\"scroll\"><table "
      "id=\"diff\"><thead><tr><th>Change{}</thead><tbody>\n{}</tbody></table></div>",
      head, rows);
}

Html DiffSection(const Audit& audit) {
  Html body;
  for (const std::string& change : audit.definition_changes)
    body += Markup("<li>{}", Abbreviate(change, 2 * kLongestText));
  if (!body.str().empty()) body = Markup(R"(<ul id="definition">{}</ul>)", body);
  const ChangeCounts& counts = audit.counts;
  const std::int64_t total = counts.inserts + counts.updates + counts.deletes;
  std::int64_t shown = 0;
  for (const RowChange& change : audit.changes) shown += change.count;
  if (shown < total) {
    body += Markup(
        R"(<p id="capped">Only the first {} of {} changed rows are shown. <code>upriver diff</code> gives all.</p>)",
        Grouped(shown), Grouped(total));
  }
  if (!audit.codec.has_key() && counts.inserts > 0 && counts.deletes > 0) {
    body += Markup(R"(<p class="faint">With no key, an updated row shows as a delete and an insert.</p>)");
  }
  body += total > 0 ? DiffTable(audit) : Markup("<p>No rows differ.</p>");
  return Markup("<section><h2>What changed from version {} to {}</h2>{}</section>", audit.from, audit.to,
                body);
}

}  // namespace

std::string ReportPage(const Audit& audit) {
  return Markup(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-{0}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{1}: version {2} to {3}</title>
<style>{4}</style></head>
<body><header><div><h1>{1}</h1><p class="faint">Versions {2} to {3} of {5}</p></div><div id="totals">{6}</div></header>
{7}
{8}
{9}
<footer>Made by upriver {10} at {11}. The chart's scales are logarithmic. A commit's rows and bytes come from the log, so a
restore, an overwrite, or a writer that does not say what it copied counts whole files. The comparison of the two versions
is exact; a value that ends in … was cut short here.</footer>
<script nonce="{0}">{12}</script></body></html>
)",
                RandomUuid(), audit.name, audit.from, audit.to, Html::Trusted(kReportStyle), audit.location,
                Totals(audit), TimelineSection(audit), DiffSection(audit), CommitsSection(audit),
                LibraryVersion(), FormatTime(audit.made, audit.zone), Html::Trusted(kReportScript))
      .str();
}

}  // namespace upriver
