# Each entry starts a real control plane of its own. They share the helpers of tests/cli.
foreach(name commands demo drop_in limits scaling)
  add_test(NAME e2e_${name} COMMAND ${PLIMSOLL_PYTHON} -B -m unittest -v test_${name}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(e2e_${name} PROPERTIES
    ENVIRONMENT "PLIMSOLL_BIN=$<TARGET_FILE_DIR:plimsoll>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli"
    SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
endforeach()
