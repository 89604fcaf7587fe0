# The pages of web/ are bundled into one source file, which defines `WebAsset`.
find_program(NODE_PROGRAM node REQUIRED)
cmake_path(GET NODE_PROGRAM PARENT_PATH node_folder)
set(with_node ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_folder})

set(web_folder ${PROJECT_BINARY_DIR}/web)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/src/*)
add_custom_command(
  OUTPUT ${web_folder}/web_assets.cc ${web_folder}/notices.txt
  COMMAND ${with_node} bash tools/install-web.sh
  COMMAND ${NODE_PROGRAM} web/build.mjs ${web_folder}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${web_sources} web/build.mjs web/package-lock.json web/tsconfig.json
  COMMENT "Bundling the pages in web/"
  VERBATIM)
target_sources(upriver_render PRIVATE ${web_folder}/web_assets.cc)
set_source_files_properties(${web_folder}/web_assets.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
