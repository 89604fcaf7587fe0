# Only the parsers are compiled.
set(src ${PROJECT_SOURCE_DIR}/src)
add_executable(upriver_fuzz targets.cc ${src}/log/ref_spelling.cc)
set_target_properties(upriver_fuzz PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(layer base protocol dialect)
  file(GLOB sources CONFIGURE_DEPENDS ${src}/${layer}/*.cc)
  target_sources(upriver_fuzz PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${layer})
endforeach()
target_include_directories(upriver_fuzz PRIVATE ${src} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(upriver_fuzz PRIVATE UPRIVER_VERSION="${PROJECT_VERSION}")
target_link_options(upriver_fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(upriver_fuzz PRIVATE Arrow::arrow_shared nlohmann_json::nlohmann_json roaring::roaring
  simdjson::simdjson utf8proc::utf8proc ZLIB::ZLIB)
