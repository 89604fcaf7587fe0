# Only the folders that hold parsers are compiled, with what they call, and each as a single unit.
set(src ${PROJECT_SOURCE_DIR}/src)
add_executable(upriver_fuzz targets.cc no_clouds.cc)
set_target_properties(upriver_fuzz PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(folder base storage protocol parquet log table dialect input)
  file(GLOB sources CONFIGURE_DEPENDS ${src}/${folder}/*.cc)
  # The clouds' SDKs are slow to compile. no_clouds.cc stands in for them.
  list(FILTER sources EXCLUDE REGEX "(_bucket|/aws_[a-z]+)[.]cc$")
  target_sources(upriver_fuzz PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
target_include_directories(upriver_fuzz PRIVATE ${src} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(upriver_fuzz PRIVATE UPRIVER_VERSION="${PROJECT_VERSION}")
target_link_options(upriver_fuzz PRIVATE -fsanitize=fuzzer)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
target_link_libraries(upriver_fuzz PRIVATE Arrow::arrow_shared Parquet::parquet_shared nlohmann_json::nlohmann_json
  roaring::roaring simdjson::simdjson utf8proc::utf8proc OpenSSL::Crypto ZLIB::ZLIB ${LIBICONV} ${THRIFT_LIBRARY})
