import { Text } from "../shared/text";
import { Byline, titleOf } from "./commits";
import type { HistoryRecord } from "./routes";

interface CommitSummariesProps {
  commits: HistoryRecord[];
  linkOf?(version: number): string;
}

export function CommitSummaries({ commits, linkOf }: CommitSummariesProps) {
  return (
    <ul class="items">
      {commits.map((commit) => (
        <li key={commit.version}>
          <div class="grow">
            <a class="title clamped" href={linkOf?.(commit.version)}>
              <Text value={titleOf(commit)} />
            </a>
            <Byline commit={commit} />
          </div>
          <span class="version-number">v{commit.version}</span>
        </li>
      ))}
    </ul>
  );
}
