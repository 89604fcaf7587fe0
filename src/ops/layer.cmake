find_library(LIBICONV iconv REQUIRED)
target_link_libraries(upriver_ops PRIVATE ${LIBICONV})
