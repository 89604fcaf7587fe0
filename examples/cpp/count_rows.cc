// count_rows TABLE REF: how many rows a table had at a version or a time, such as 41 or "2 hours ago".
#include <arrow/record_batch.h>
#include <upriver/session.h>

#include <iostream>

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: count_rows TABLE REF\n";
    return 2;
  }
  try {
    const upriver::Snapshot snapshot = upriver::Session().Open(words[1]).At(words[2]);
    const upriver::Stream rows = snapshot.Scan();
    std::int64_t total = 0;
    while (const auto batch = upriver::Next(rows)) total += batch->num_rows();
    std::cout << "version " << snapshot.version() << " has " << total << " rows\n";
  } catch (const upriver::Error& error) {
    std::cerr << error.what() << '\n' << error.hint() << '\n';
    return 1;
  }
}
