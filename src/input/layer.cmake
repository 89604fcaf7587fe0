find_library(LIBICONV iconv REQUIRED)
target_link_libraries(upriver_input PRIVATE ${LIBICONV})
