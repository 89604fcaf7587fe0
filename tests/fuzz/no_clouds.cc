// Stands in for the code that calls the clouds' SDKs. No target names an object store.

#include <cstdlib>

#include "storage/bucket.h"

namespace upriver {

std::unique_ptr<Bucket> MakeS3Bucket(const BucketAddress&, const StorageSettings&) { std::abort(); }
std::unique_ptr<Bucket> MakeAzureBucket(const BucketAddress&, const StorageSettings&) { std::abort(); }
std::unique_ptr<Bucket> MakeGcsBucket(const BucketAddress&, const StorageSettings&) { std::abort(); }

}  // namespace upriver
