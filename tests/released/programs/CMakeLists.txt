cmake_minimum_required(VERSION 3.28)
project(released_program LANGUAGES CXX)

find_package(upriver 0.1 REQUIRED)

add_executable(library library.cc)
target_link_libraries(library PRIVATE upriver::upriver)
