import type { Failure, Gives, Notice, Progress, RouteName, Takes } from "./routes";

const token = new URLSearchParams(location.search).get("token") ?? "";
const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };

export class ServerError extends Error implements Failure {
  hint: string;

  constructor({ message, hint }: Failure) {
    super(message);
    this.hint = hint;
  }
}

export function failureOf(error: unknown): Failure {
  return error instanceof ServerError ? error : { message: String(error), hint: "" };
}

export interface Answer<T> {
  result: T;
  notices: Notice[];
}

async function post<T>(path: string, body: object, signal?: AbortSignal): Promise<Answer<T>> {
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal }).catch(
    () => {
      signal?.throwIfAborted();
      throw new ServerError({
        message: "the server does not answer",
        hint: "if `upriver ui` has stopped, start it again and open the address that it prints",
      });
    },
  );
  if (response.status === 413) {
    throw new ServerError({
      message: "this request is over the limit of 1 MiB",
      hint: "use the command instead",
    });
  }
  const answer = await response.json();
  if (answer.error) throw new ServerError(answer.error);
  return answer;
}

/** Aborting `signal` closes the connection, and the server then stops the work. */
export async function ask<Name extends RouteName>(
  route: Name,
  takes: Takes<Name>,
  signal?: AbortSignal,
  onProgress?: (progress: Progress | null) => void,
): Promise<Answer<Gives<Name>>> {
  const job = crypto.randomUUID();
  let isRunning = true;
  async function watch() {
    while (onProgress) {
      await new Promise((resume) => setTimeout(resume, 400));
      if (!isRunning) return;
      const { result } = await post<Progress | null>(`/api/progress?of=${job}`, {}, signal);
      if (isRunning) onProgress(result);
    }
  }
  watch().catch(() => {}); // Whatever ends the watch also ends the request, which reports it.
  try {
    return await post(`/api/${route}?job=${job}`, takes, signal);
  } finally {
    isRunning = false;
  }
}

/** The browser saves the rows as they stream in, so the page never holds them. */
export async function download(sql: string, format: string): Promise<void> {
  const { result: id } = await ask("prepare-download", { sql, format });
  const link = document.createElement("a");
  link.href = `/api/download?${new URLSearchParams({ id, token })}`;
  link.download = "";
  link.click();
}
