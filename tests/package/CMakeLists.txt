# The tests build the examples against the installed package. This holds them to our warnings and
# linter too.
file(GLOB examples "${PROJECT_SOURCE_DIR}/examples/cpp/*/*.cc")
list(FILTER examples EXCLUDE REGEX "/(autoscaler|rack)/[^/]*$")  # tests/e2e builds those.
add_library(plimsoll_examples OBJECT ${examples})
plimsoll_configure(plimsoll_examples)
target_compile_options(plimsoll_examples PRIVATE -O0)
target_link_libraries(plimsoll_examples PRIVATE plimsoll::autoscaler plimsoll::cloudprovider)

# A sanitized library links only into a sanitized program.
if(PLIMSOLL_INSTALL AND NOT PLIMSOLL_SANITIZERS)
  foreach(name deb docs fetched installed)
    plimsoll_python_test(package ${name})
    set_property(TEST package_${name} APPEND PROPERTY ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
  endforeach()
  # Installing writes its manifest into the build folder.
  set_tests_properties(package_deb package_docs package_installed PROPERTIES RESOURCE_LOCK install)
endif()
