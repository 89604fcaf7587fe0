foreach(name empty parse_log peak)
  add_executable(bench_${name} ${name}.cc)
  set_target_properties(bench_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endforeach()
target_link_libraries(bench_empty PRIVATE Arrow::arrow_shared Parquet::parquet_shared)
target_link_options(bench_empty PRIVATE LINKER:--no-as-needed)
target_link_libraries(bench_parse_log PRIVATE simdjson::simdjson Threads::Threads)
add_custom_target(bench_programs DEPENDS bench_empty bench_parse_log bench_peak)
