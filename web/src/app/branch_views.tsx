import { plural } from "../shared/format";
import { Text } from "../shared/text";
import { Changes } from "./changes";
import { CommitSummaries } from "./commit_summaries";
import { Conflicts } from "./conflicts";
import { useTable, type ViewProps } from "./contexts";
import { CommandToCopy } from "./controls";
import { KeyChoice } from "./key_choice";
import type { Branch, MergePreview, Notice } from "./routes";
import { Answered, Empty, Notices } from "./status";
import { Ago } from "./time";
import { useLatest } from "./use_latest";
import { useRequest } from "./use_request";

const MOST_LISTED = 20;

function Standing({ branch }: { branch: Branch }) {
  if (branch.ahead === null) return <span class="minus">It cannot be used</span>;
  return (
    <span class="faint">
      Made from version {branch.base_version}, <Ago instant={branch.created} />. It is{" "}
      {plural(branch.ahead, "commit")} ahead of the table and {branch.behind} behind.
    </span>
  );
}

export function BranchesView() {
  const table = useTable();
  const branches = useRequest("branches", { table: table.name }, table.latest);
  return (
    <section class="box" aria-labelledby="branches">
      <div class="box-head">
        <h2 id="branches">Branches</h2>
      </div>
      <Answered request={branches} doing="Reading the branches">
        {(list) =>
          list.length === 0 ? (
            <Empty>
              This table has no branches. <code>upriver branch create</code> makes one.
            </Empty>
          ) : (
            <ul class="items">
              {list.map((branch) => (
                <li key={branch.name}>
                  <div class="grow">
                    <a class="title clamped" href={table.link("branch", { branch: branch.name })}>
                      <Text value={branch.name} />
                    </a>
                    <Standing branch={branch} />
                  </div>
                </li>
              ))}
            </ul>
          )
        }
      </Answered>
    </section>
  );
}

function Merge({ preview, notices }: { preview: MergePreview; notices: Notice[] }) {
  return (
    <>
      <Notices notices={notices} />
      {preview.conflictCount > 0 ? (
        <Conflicts count={preview.conflictCount} rows={preview.conflicts}>
          <p>
            The branch and the table have both changed these rows, so the merge would fail. With{" "}
            <code>--on-conflict skip</code> it keeps the table's side, and with <code>force</code> the
            branch's.
          </p>
        </Conflicts>
      ) : (
        <p class="callout done">
          There are no conflicts. A merge would change {plural(preview.rows, "row")}.
        </p>
      )}
      <CommandToCopy command={preview.command} />
    </>
  );
}

export function BranchView({ address }: ViewProps) {
  const { name: table, subject, latest } = useTable();
  const branch = address.text("branch");
  const head = useLatest([table], { branch }).get(table);
  const later = <T,>(takes: T) => (head ? takes : null);
  const both = `${latest} ${head?.value}`;
  const standing = useRequest("branches", later({ table }), both).value?.find(({ name }) => name === branch);
  const commits = useRequest("commits", later({ table, branch, limit: MOST_LISTED + 1 }), head?.value);
  const diff = useRequest("diff", later({ ...subject, branch }), both);
  const merge = useRequest("merge", later({ ...subject, branch }), both);
  // A branch's version 0 is the table as it was at the fork.
  const own = commits.value?.filter(({ version }) => version > 0) ?? [];

  return (
    <>
      <h2>
        The branch <Text value={branch} />
      </h2>
      <section class="box" aria-label="Its commits">
        <div class="box-head">{standing && <Standing branch={standing} />}</div>
        <Answered request={commits} doing="Reading its commits" quiet>
          {() => <CommitSummaries commits={own.slice(0, MOST_LISTED)} />}
        </Answered>
        {own.length > MOST_LISTED && <Empty>It has older commits too.</Empty>}
      </section>
      <h2>Merging it</h2>
      <Answered request={{ ...merge, notices: [] }} doing="Trying the merge">
        {(preview) => (
          <Merge
            preview={preview}
            // The warning that lists the conflicts would repeat their table.
            notices={merge.notices.filter(
              ({ warning, text }) => warning && !text.startsWith("the merge would fail"),
            )}
          />
        )}
      </Answered>
      <div class="diff-settings">
        <h2>Changes</h2>
        <KeyChoice />
      </div>
      <Answered request={diff} doing="Comparing the rows">
        {(kept) => <Changes diff={kept} address={address} />}
      </Answered>
    </>
  );
}
