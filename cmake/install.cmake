# Three components: `library` (with its headers and CMake package), `command` and `python`. A wheel keeps the
# library and the command inside the Python package.
include(CMakePackageConfigHelpers)

set(library_folder ${CMAKE_INSTALL_LIBDIR})
set(command_folder ${CMAKE_INSTALL_BINDIR})
set(notices_folder ${CMAKE_INSTALL_DOCDIR})
if(SKBUILD)
  set(library_folder upriver/lib)
  set(command_folder upriver/bin)
  set(notices_folder upriver)
endif()

# What is installed finds libupriver beside it, and other libraries where they were when it was built. The build tree
# has the same layout and search path. CMake would otherwise pad its path with an empty entry, which means the current
# folder.
function(find_library_from target folder)
  file(RELATIVE_PATH to_library /${folder} /${library_folder})
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH $ORIGIN/${to_library} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()

find_library_from(upriver ${library_folder})
find_library_from(upriver_cli ${command_folder})
install(TARGETS upriver EXPORT upriver LIBRARY DESTINATION ${library_folder} COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS upriver_cli DESTINATION ${command_folder} COMPONENT command)
# The licences of what the library's pages bundle.
install(FILES ${web_folder}/notices.txt DESTINATION ${notices_folder} RENAME web-notices.txt COMPONENT library)

if(NOT SKBUILD)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/upriver)
  file(CONFIGURE OUTPUT upriverConfig.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Arrow @Arrow_VERSION@)
include(${CMAKE_CURRENT_LIST_DIR}/upriverTargets.cmake)
]])
  write_basic_package_version_file(upriverConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(DIRECTORY include/upriver TYPE INCLUDE COMPONENT library)
  install(EXPORT upriver NAMESPACE upriver:: FILE upriverTargets.cmake DESTINATION ${package_folder} COMPONENT library)
  install(FILES ${PROJECT_BINARY_DIR}/upriverConfig.cmake ${PROJECT_BINARY_DIR}/upriverConfigVersion.cmake
    DESTINATION ${package_folder} COMPONENT library)
endif()

if(UPRIVER_PYTHON AND SKBUILD)
  find_library_from(upriver_python upriver)
  install(TARGETS upriver_python DESTINATION upriver COMPONENT python)
  install(FILES python/_upriver_command.py DESTINATION . COMPONENT python)
elseif(UPRIVER_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(python_folder lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/upriver)
  find_library_from(upriver_python ${python_folder})
  install(TARGETS upriver_python DESTINATION ${python_folder} COMPONENT python)
  install(DIRECTORY python/upriver/ DESTINATION ${python_folder} COMPONENT python PATTERN __pycache__ EXCLUDE)
endif()
