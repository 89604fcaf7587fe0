find_library(THRIFT_LIBRARY thrift REQUIRED)
target_link_libraries(upriver_parquet PRIVATE ${THRIFT_LIBRARY})
