cmake_minimum_required(VERSION 3.29)
project(upriver VERSION 0.1.0 LANGUAGES CXX)

# In an activated conda environment, its libraries are the ones to build with.
list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})

option(UPRIVER_PYTHON "Build the Python package" OFF)
option(UPRIVER_TESTS "Build the C++ tests" OFF)
# Parsing the headers once for a dozen files makes a clean build three times as fast. The price is that names in
# anonymous namespaces must be unique within a layer.
option(CMAKE_UNITY_BUILD "Compile several files at a time" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
add_link_options(LINKER:--as-needed)

find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(roaring REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

include(cmake/layers.cmake)

# Each layer sees the headers of those before it and no others. See docs/architecture.md.
upriver_layer(base Arrow::arrow_shared nlohmann_json::nlohmann_json Threads::Threads)
upriver_layer(storage)
upriver_layer(protocol simdjson::simdjson roaring::roaring ZLIB::ZLIB)
upriver_layer(log Parquet::parquet_shared)
upriver_layer(scan)
upriver_layer(dialect)
upriver_layer(engine ${CMAKE_DL_LIBS})
upriver_layer(write)
upriver_layer(ops)
upriver_layer(catalog)
upriver_layer(sql)
upriver_layer(api)
upriver_library()

add_subdirectory(src/cli)
if(UPRIVER_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/install.cmake)
if(UPRIVER_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench/programs)
endif()
