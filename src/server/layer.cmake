# cpp-httplib's CMake target would add TLS and compression, which a server on loopback has no use for.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
target_include_directories(upriver_server SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})

# It only waits for sockets, so the optimiser would cost build time and gain nothing.
set_source_files_properties(src/server/http.cc PROPERTIES COMPILE_OPTIONS -O0)
