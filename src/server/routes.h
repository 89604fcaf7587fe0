#pragma once

#include "server/call.h"
#include "server/http.h"
#include "server/results.h"

// web/src/app/routes.ts declares what each route takes and gives.

namespace upriver::server {

// lake_routes.cc. All but the first take `tables`, and give a value or an error for each.
PageJson ListTables(const Call& call);
PageJson LatestVersions(const Call& call);
PageJson RecentActivity(const Call& call);
PageJson Findings(const Call& call);
PageJson ReachOfTables(const Call& call);

// history_routes.cc
PageJson DescribeVersion(const Call& call);
PageJson ListCommits(const Call& call);
PageJson ActivityOfCommits(const Call& call);
PageJson TrendOfTable(const Call& call);
PageJson BranchesOfTable(const Call& call);

// diff_routes.cc
PageJson OpenDiff(const Call& call);
PageJson RowsOfDiff(const Call& call);
PageJson HistoryOfRows(const Call& call);

// sql_routes.cc
PageJson RunQuery(const Call& call);
PageJson PrepareDownload(const Call& call);
HttpResponse StartDownload(const Call& call, const std::string& id);

// change_routes.cc
PageJson PlanUndo(const Call& call);
PageJson ApplyUndo(const Call& call);
PageJson PreviewMerge(const Call& call);

}  // namespace upriver::server
