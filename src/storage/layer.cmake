find_package(AWSSDK REQUIRED COMPONENTS s3 sts)
find_package(azure-identity-cpp REQUIRED)
find_package(azure-storage-blobs-cpp REQUIRED)
find_package(google_cloud_cpp_storage REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
target_link_libraries(upriver_storage PRIVATE OpenSSL::Crypto
  ${AWSSDK_LINK_LIBRARIES} Azure::azure-identity Azure::azure-storage-blobs google-cloud-cpp::storage)

# These only hand requests to an SDK, whose templates are slow to optimise.
set_source_files_properties(src/storage/s3_bucket.cc src/storage/azure_bucket.cc src/storage/gcs_bucket.cc
  src/storage/aws_profile.cc src/storage/aws_session.cc PROPERTIES COMPILE_OPTIONS -O0)
