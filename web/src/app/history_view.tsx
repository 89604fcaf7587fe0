import type { Settings } from "./address";
import { CommitList } from "./commit_list";
import { useTable, type ViewProps } from "./contexts";
import { SuspectList, suspectsOf } from "./findings";
import { HistoryChart } from "./history_chart";
import type { Reach } from "./routes";
import { Answered, Empty } from "./status";
import { Ago } from "./time";
import { useActivity } from "./use_activity";
import { onlyTable, useRequest } from "./use_request";

function ReachLine({ reach }: { reach: Reach }) {
  if (!reach.oldest) return <span class="minus">No version can be read</span>;
  return (
    <span class="faint">
      Can be read back to version {reach.oldest.version}, <Ago instant={reach.oldest.time} />
    </span>
  );
}

export function HistoryView({ address }: ViewProps) {
  const table = useTable();
  const { activity, request } = useActivity();
  // The list and the chart come first. On a long history, the rest would take the processor from them.
  const later = <T,>(takes: T) => (activity || request.error ? takes : null);
  const deep = address.flag("deep");
  const tables = [table.name];
  const checked = onlyTable(
    useRequest("findings", later({ tables, deep, key: table.subject.key }), table.latest),
  );
  const reach = onlyTable(useRequest("reach", later({ tables }), table.latest));
  const branches = useRequest("branches", later({ table: table.name }), table.latest);
  const known = { reach: reach.value, findings: checked.value?.findings };
  const link = (view: string, settings: Settings) => table.link(view, { ...settings, deep });

  return (
    <>
      <section class="box" aria-labelledby="timeline">
        <div class="box-head">
          <h2 id="timeline" class="grow">
            Timeline
          </h2>
          {reach.value && <ReachLine reach={reach.value} />}
        </div>
        <div class="box-body stack">
          {activity && activity.added.length > 0 && (
            <HistoryChart address={address} activity={activity} branches={branches.value} {...known} />
          )}
          <Answered
            request={request}
            doing={activity ? "Reading the older commits" : "Reading the log"}
            quiet
          />
          <Answered request={reach} doing="Finding which versions can be read" quiet />
        </div>
      </section>
      <div class="with-side">
        <section class="box side" aria-labelledby="findings">
          <div class="box-head">
            <h2 id="findings" class="grow">
              What looks wrong
            </h2>
            <a class="button" href={address.with({ deep: !deep })}>
              {deep ? "Check log only" : "Check rows too"}
            </a>
          </div>
          <Answered request={checked} doing={deep ? "Checking the changed rows" : "Checking the log"} quiet>
            {({ since, findings }) =>
              findings.length > 0 ? (
                <SuspectList suspects={suspectsOf(table.name, findings)} link={link} />
              ) : (
                <Empty>
                  The {deep ? "rows show" : "log shows"} nothing unusual
                  {since > 0 && ` since version ${since}`}. A commit needs five earlier ones of its kind to be
                  judged fully.
                </Empty>
              )
            }
          </Answered>
        </section>
        <div class="stack">
          <CommitList address={address} activity={activity} {...known} />
        </div>
      </div>
    </>
  );
}
