#pragma once

#include "storage/connection.h"

namespace upriver {

/// Reads an object by ranges, from any number of threads.
std::shared_ptr<arrow::io::RandomAccessFile> MakeObjectFile(ConnectionPtr connection, std::string location,
                                                            std::int64_t size_bytes);

/// Writes a small object in one request and a large one in parts. Nobody sees it until it is finished.
std::unique_ptr<Upload> MakeObjectUpload(ConnectionPtr connection, std::string location);

}  // namespace upriver
