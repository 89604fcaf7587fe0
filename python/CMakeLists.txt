find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(upriver_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN upriver ${sources})
target_link_libraries(upriver_python PRIVATE upriver_internal)

# The build tree holds an importable package, whose sources are links to the checkout's.
set(package ${PROJECT_BINARY_DIR}/lib/python/site-packages/upriver)
set_target_properties(upriver_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/upriver upriver/*.py* upriver/py.typed upriver/spark)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/upriver/${module} ${package}/${module} SYMBOLIC)
endforeach()
