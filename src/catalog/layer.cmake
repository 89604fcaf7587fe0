find_package(CURL REQUIRED)
find_program(THRIFT_COMPILER thrift REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/thrift)
set(hive_client ${generated}/ThriftHiveMetastore.cpp ${generated}/hive_metastore_types.cpp)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${hive_client} ${generated}/ThriftHiveMetastore.h ${generated}/hive_metastore_types.h
  COMMAND ${THRIFT_COMPILER} --gen cpp:no_skeleton -out ${generated} ${CMAKE_CURRENT_LIST_DIR}/hive_metastore.thrift
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/hive_metastore.thrift)
target_sources(upriver_catalog PRIVATE ${hive_client})
target_include_directories(upriver_catalog SYSTEM PRIVATE ${generated})
target_link_libraries(upriver_catalog PRIVATE CURL::libcurl aws-cpp-sdk-core ${THRIFT_LIBRARY})

# These only wait for a server, so the optimiser would cost build time and gain nothing.
set_source_files_properties(${hive_client} PROPERTIES COMPILE_OPTIONS "-O0;-w")
set_source_files_properties(src/catalog/hive.cc src/catalog/hive_connection.cc src/catalog/unity.cc
  src/catalog/unity_client.cc src/catalog/unity_credentials.cc src/catalog/unity_token.cc src/catalog/glue.cc
  src/catalog/glue_client.cc PROPERTIES COMPILE_OPTIONS -O0)
