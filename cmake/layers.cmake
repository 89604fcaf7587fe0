# upriver_layer(NAME [LIBRARY...]) compiles src/NAME. `src/` is on no include path: a layer reaches a folder
# only through the link that the folder's own target exports, so including a later layer does not compile.
# A layer that needs more than a list of libraries says so in src/NAME/layer.cmake.
macro(upriver_layer name)
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cc)
  file(GLOB settings CONFIGURE_DEPENDS src/${name}/layer.cmake)
  add_library(upriver_${name} OBJECT ${sources} ${PROJECT_SOURCE_DIR}/include/upriver/error.h)
  set_target_properties(upriver_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(upriver_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(upriver_${name} PUBLIC ${upriver_top_layer} ${ARGN})
  if(settings)
    include(${settings})
  endif()
  set(upriver_top_layer upriver_${name})
  list(APPEND upriver_layers upriver_${name})
endmacro()

# Joins the layers into libupriver. `upriver_internal` adds their headers, for the command and the Python package.
function(upriver_library)
  add_library(upriver SHARED)
  target_link_libraries(upriver PUBLIC Arrow::arrow_shared PRIVATE ${upriver_layers})
  target_include_directories(upriver PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(upriver INTERFACE cxx_std_20)
  target_link_options(upriver PRIVATE LINKER:-Bsymbolic-functions)
  include(cmake/exports.cmake)

  add_library(upriver_internal INTERFACE)
  target_link_libraries(upriver_internal INTERFACE upriver ${upriver_top_layer})
endfunction()
