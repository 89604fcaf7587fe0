#include "server/api.h"

#include "server/routes.h"
#include "session/table_pattern.h"

namespace upriver::server {
namespace {

using Route = PageJson (*)(const Call&);

Route FindRoute(const std::string& path) {
  static const std::map<std::string, Route> kRoutes = {
      {"/api/tables", ListTables},     {"/api/latest", LatestVersions},
      {"/api/recent", RecentActivity}, {"/api/findings", Findings},
      {"/api/reach", ReachOfTables},   {"/api/table", DescribeVersion},
      {"/api/commits", ListCommits},   {"/api/activity", ActivityOfCommits},
      {"/api/trend", TrendOfTable},    {"/api/branches", BranchesOfTable},
      {"/api/merge", PreviewMerge},    {"/api/diff", OpenDiff},
      {"/api/diff-rows", RowsOfDiff},  {"/api/row", HistoryOfRows},
      {"/api/sql", RunQuery},          {"/api/prepare-download", PrepareDownload},
      {"/api/plan", PlanUndo},         {"/api/apply", ApplyUndo},
  };
  const auto found = kRoutes.find(path);
  if (found == kRoutes.end()) throw Error(ErrorCode::kNotFound, Format("there is no route {}", path));
  return found->second;
}

/// Only a POST has arguments, so no link or prefetch can start any work that matters.
PageJson ArgumentsOf(const HttpRequest& request) {
  if (request.method != "POST") return PageJson::object();
  // Copying JSON recurses, and no argument is more than a list.
  const auto refuse_depth = [](int depth, PageJson::parse_event_t /*event*/, PageJson& /*parsed*/) {
    if (depth > 2) throw Error(ErrorCode::kInvalidArgument, "the request's body is nested too deeply");
    return true;
  };
  PageJson arguments = PageJson::parse(request.body, refuse_depth, false);
  if (!arguments.is_object())
    throw Error(ErrorCode::kInvalidArgument, "the request's body is not a JSON object");
  return arguments;
}

int StatusOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kNotFound:
      return 404;
    case ErrorCode::kDenied:
      return 403;
    case ErrorCode::kConflict:
      return 409;
    case ErrorCode::kCancelled:
      return 503;
    case ErrorCode::kCommitUnknown:
    case ErrorCode::kStorage:
    case ErrorCode::kInternal:
      return 500;
    default:
      return 400;
  }
}

HttpResponse JsonResponse(int status, const PageJson& body) {
  return {.status = status,
          .content_type = "application/json",
          .body = body.dump(-1, ' ', false, PageJson::error_handler_t::replace)};
}

TableGroup FindTables(const TableSession& session, const std::string& pattern) {
  TableGroup tables = OpenTables(session, pattern);
  if (tables.is_pattern() || tables.table(0).log().Exists()) return tables;
  throw Error(ErrorCode::kNotFound, Format("there is no table at {}", tables.table(0).root()),
              Format("for the tables in that folder give '{}', and for a warehouse --warehouse",
                     JoinLocation(tables.table(0).root(), "*")));
}

}  // namespace

HttpResponse ErrorResponse(int status, const Error& error) {
  return JsonResponse(status, {{"error", ErrorJson(error)}});
}

/// A request's job, whose progress the page can ask for until the response has been sent.
class Api::Running {
 public:
  Running(Api& api, const HttpRequest& request)
      : api_(api),
        id_(request.Query("job")),
        job_(std::make_shared<Job>([&api, left = request.is_abandoned] { return api.is_stopping_ || left(); },
                                   api.time_limit_)) {
    const std::lock_guard lock(api_.mutex_);
    if (!id_.empty()) api_.jobs_[id_] = job_;
  }
  Running(const Running&) = delete;
  ~Running() {
    job_->End();
    const std::lock_guard lock(api_.mutex_);
    api_.jobs_.erase(id_);
  }

  const std::shared_ptr<Job>& job() const { return job_; }

 private:
  Api& api_;
  std::string id_;
  std::shared_ptr<Job> job_;
};

Api::Api(const Options& options, const UiOptions& ui) : time_limit_(ui.time_limit), lake_{.given = options} {
  Options own = options;
  own.read_only = options.read_only || !ui.allow_changes;
  const auto starting = std::make_shared<Context>(own);
  lake_.store = MakeStore(starting);
  const TableSession session(starting, lake_.store);
  lake_.pattern = ui.tables;
  if (ui.tables.empty()) lake_.pattern = session.OpenItself({"delta", "."}, {}).log().Exists() ? "." : "*.*";
  const TableGroup tables = FindTables(session, lake_.pattern);
  tables.Read([](const TableHandle&) { return NoResult(); },
              [&](const Error& error) { lake_.failures.push_back(error); });
  lake_.tables = std::make_shared<HeldTables>(session, tables);
  own.branch.clear();  // The tables that it holds are those branches already.
  lake_.context = starting->With(own);
}

HttpResponse Api::Answer(const HttpRequest& request) {
  const auto running = std::make_shared<Running>(*this, request);
  try {
    return Dispatch(request, running);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled || !running->job()->has_timed_out())
      return ErrorResponse(StatusOf(error.code()), error);
    return ErrorResponse(
        StatusOf(error.code()),
        Error(error.code(), Format("this was stopped at the time limit of {}", FormatDuration(time_limit_)),
              "ask for less, or start `upriver ui` with a longer --time-limit"));
  } catch (const std::bad_alloc&) {
    return ErrorResponse(500,
                         Error(ErrorCode::kInternal, "out of memory", "lower --memory-limit or --threads"));
  } catch (const std::exception& error) {
    return ErrorResponse(
        500, Error(ErrorCode::kInternal, error.what(), "this is a fault in upriver; please report it"));
  }
}

HttpResponse Api::Dispatch(const HttpRequest& request, const std::shared_ptr<Running>& running) {
  if (request.path == "/api/progress")
    return JsonResponse(200, {{"result", ProgressOf(request.Query("of"))}});
  const Call call(lake_, running->job(), ArgumentsOf(request));
  if (request.path == "/api/download") {
    HttpResponse response = StartDownload(call, request.Query("id"));
    response.stream = [running, stream = std::move(response.stream)](ByteSink& sink) { stream(sink); };
    return response;
  }
  PageJson result = FindRoute(request.path)(call);
  return JsonResponse(200, {{"result", std::move(result)}, {"notices", running->job()->notices()}});
}

PageJson Api::ProgressOf(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return jobs_.contains(id) ? jobs_.at(id)->progress() : nullptr;
}

}  // namespace upriver::server
