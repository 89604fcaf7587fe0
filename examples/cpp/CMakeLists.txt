cmake_minimum_required(VERSION 3.28)
project(upriver_example LANGUAGES CXX)

find_package(upriver 0.1 REQUIRED)

add_executable(count_rows count_rows.cc)
target_link_libraries(count_rows PRIVATE upriver::upriver)
