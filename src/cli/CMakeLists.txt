find_package(CLI11 REQUIRED)
find_library(LIBEDIT edit REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(upriver_cli ${sources})
set_target_properties(upriver_cli PROPERTIES OUTPUT_NAME upriver)
target_include_directories(upriver_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(upriver_cli PRIVATE upriver_internal CLI11::CLI11 ${LIBEDIT})
# Parsing one command line takes no time either way, and optimising CLI11 takes a long time.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O0)
