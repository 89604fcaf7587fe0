set_source_files_properties(src/base/version.cc PROPERTIES COMPILE_DEFINITIONS UPRIVER_VERSION="${PROJECT_VERSION}")

find_package(utf8proc REQUIRED)
target_link_libraries(upriver_base PUBLIC utf8proc::utf8proc)
