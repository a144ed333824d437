# These run the programs as a user does.
set(tools "${PROJECT_SOURCE_DIR}/tests/tools")
set(data "${PROJECT_SOURCE_DIR}/tests/data")

add_test(NAME cli_cases
         COMMAND ${PLIMSOLL_PYTHON} "${tools}/run-cases" $<TARGET_FILE:plimsoll> "${data}/plan")
add_test(NAME cli_limits
         COMMAND ${PLIMSOLL_PYTHON} "${tools}/run-cases" $<TARGET_FILE:plimsoll> "${data}/limits")
add_test(NAME cli_workload_cases
         COMMAND ${PLIMSOLL_PYTHON} "${tools}/run-cases" $<TARGET_FILE:plimsoll> "${data}/workloads")
add_test(NAME cli_policy_cases
         COMMAND ${PLIMSOLL_PYTHON} "${tools}/run-cases" $<TARGET_FILE:plimsoll> "${data}/policy")
add_test(NAME cli_scheduling
         COMMAND ${PLIMSOLL_PYTHON} "${tools}/check-scheduling" $<TARGET_FILE:plimsoll>
                 "${data}/vectors/scheduling.jsonl")

file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.py)
list(TRANSFORM files REPLACE "^test_(.*)\\.py$" "\\1" OUTPUT_VARIABLE names)
foreach(name IN LISTS names)
  plimsoll_python_test(cli ${name})
endforeach()

# Helm takes a CRD only from inside the chart.
add_test(NAME chart_crd COMMAND ${CMAKE_COMMAND} -E compare_files deploy/crd.yaml
                                deploy/chart/crds/capacityquota.yaml
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
add_test(NAME chart_policy_crd COMMAND ${CMAKE_COMMAND} -E compare_files deploy/policy-crd.yaml
                                       deploy/chart/crds/disruptionpolicy.yaml
         WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
