find_package(GTest REQUIRED)

set(UPRIVER_TEST_FILES "*.cc" CACHE STRING "The files of tests/unit to build, as a list of patterns")
list(TRANSFORM UPRIVER_TEST_FILES PREPEND unit/ OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns} support/*.cc)
add_executable(upriver_tests ${sources})
target_include_directories(upriver_tests PRIVATE .)
# Test bodies gain nothing from the optimiser, which would double the time to build them.
target_compile_options(upriver_tests PRIVATE -O0)
# They call what the shared library does not export, so they are linked with its objects.
target_link_libraries(upriver_tests PRIVATE ${upriver_layers} GTest::gmock GTest::gtest_main)
set_source_files_properties(unit/sql_scripts_test.cc
  PROPERTIES COMPILE_DEFINITIONS UPRIVER_SQL_SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}/sql")
