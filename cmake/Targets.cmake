# The kinds of target and test that the project has.

# Private headers are included by their path from the top of the tree.
function(plimsoll_configure target)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  # Designated initialisers leave out fields on purpose. GCC 12 sees overlaps in std::string's
  # operator+ that are not there (GCC bug 105329).
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${PLIMSOLL_WARNINGS_AS_ERRORS})
endfunction()

# Installs plimsoll_NAME with a component. The component's own target is
# public; the others are exported only because it links them.
function(plimsoll_export name component)
  set(exported internal_${name})
  if(name IN_LIST PLIMSOLL_ALL_COMPONENTS)
    set(exported ${name})
  endif()
  set_target_properties(plimsoll_${name} PROPERTIES EXPORT_NAME ${exported})
  if(PLIMSOLL_INSTALL)
    install(TARGETS plimsoll_${name} EXPORT plimsoll-${component}
            INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  endif()
endfunction()

# plimsoll_library(NAME [PART_OF COMPONENT] PUBLIC ... PRIVATE ...) defines plimsoll::NAME from
# this folder's sources, or from the SOURCES that are given.
function(plimsoll_library name)
  cmake_parse_arguments(ARG "" "PART_OF" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_SOURCES)
    file(GLOB ARG_SOURCES CONFIGURE_DEPENDS *.cc)
    set_property(GLOBAL APPEND PROPERTY PLIMSOLL_LIBRARIES ${name})
  endif()
  add_library(plimsoll_${name} STATIC ${ARG_SOURCES})
  add_library(plimsoll::${name} ALIAS plimsoll_${name})
  plimsoll_configure(plimsoll_${name})
  target_compile_features(plimsoll_${name} PUBLIC cxx_std_20)
  target_link_libraries(plimsoll_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/include")
    target_include_directories(plimsoll_${name} PUBLIC
                               "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  endif()
  if(ARG_PART_OF)
    # It may be linked into a shared library, and must be no slower for that.
    set_target_properties(plimsoll_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(plimsoll_${name} PRIVATE -fno-semantic-interposition)
    plimsoll_export(${name} ${ARG_PART_OF})
  endif()
endfunction()

# plimsoll_program(NAME [SOURCES ...] LIBRARIES ...) builds bin/NAME, by default from all sources in
# and under this folder.
function(plimsoll_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  if(NOT ARG_SOURCES)
    file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS *.cc)
  endif()
  add_executable(${name} ${ARG_SOURCES})
  plimsoll_configure(${name})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endfunction()

# plimsoll_test(NAME SOURCES ... LIBRARIES ...) builds and registers the Catch2 program NAME_test.
function(plimsoll_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  plimsoll_configure(${name}_test)
  # Optimising assertion macros takes longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE
                             PLIMSOLL_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  target_link_libraries(${name}_test PRIVATE plimsoll_catch ${ARG_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# plimsoll_python_test(GROUP NAME) registers this folder's test_NAME.py as GROUP_NAME. It may import
# the helpers in tests/cli.
function(plimsoll_python_test group name)
  add_test(NAME ${group}_${name} COMMAND ${PLIMSOLL_PYTHON} -B -m unittest -v test_${name}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${group}_${name} PROPERTIES
    ENVIRONMENT "PLIMSOLL_BIN=$<TARGET_FILE_DIR:plimsoll>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli"
    SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
endfunction()
