"""One contender's process. It reads a job from each line of its input, and replies with a measurement."""

import gc
import importlib
import json
import os
import re
import sys
import time
from pathlib import Path

from answers import answer_of, values_of
from workloads import Job


def main(name: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    contender = importlib.import_module(f"contenders.{name}")
    print(json.dumps({"version": contender.VERSION}), file=replies)
    answered = set()
    for line in sys.stdin:
        job = Job(**json.loads(line))
        # What a contender needs only for the benchmark's sake, such as the list of files for a floor.
        arguments = getattr(contender, "prepare", lambda job: (job,))(job)
        gc.collect()
        start, cpu = time.perf_counter(), time.process_time()
        result = getattr(contender, job.call)(*arguments)
        reply: dict[str, object] = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}
        peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        reply["peak_bytes"] = int(peak) * 1024
        if hasattr(contender, "finish"):
            result, reply["peak_bytes"] = contender.finish(job, result)
        if result is not None and job not in answered:
            reply["answer"] = values_of(result) if job.call == "suite" else answer_of(result)
            answered.add(job)
        del result
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main(sys.argv[1])
