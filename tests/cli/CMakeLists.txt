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
add_test(NAME cli_batch_cases
         COMMAND ${PLIMSOLL_PYTHON} "${tools}/run-cases" $<TARGET_FILE:plimsoll> "${data}/batch")
add_test(NAME cli_device_scheduling
         COMMAND ${PLIMSOLL_PYTHON} "${tools}/check-scheduling" $<TARGET_FILE:plimsoll>
                 "${data}/vectors/dra.jsonl")
add_test(NAME cli_scheduling
         COMMAND ${PLIMSOLL_PYTHON} "${tools}/check-scheduling" $<TARGET_FILE:plimsoll>
                 "${data}/vectors/scheduling.jsonl")

file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.py)
list(TRANSFORM files REPLACE "^test_(.*)\\.py$" "\\1" OUTPUT_VARIABLE names)
foreach(name IN LISTS names)
  plimsoll_python_test(cli ${name})
endforeach()

# Helm takes a CRD only from inside the chart.
set(crds crd policy-crd buffer-crd request-crd)
set(kinds capacityquota disruptionpolicy capacitybuffer provisioningrequest)
foreach(crd kind IN ZIP_LISTS crds kinds)
  add_test(NAME chart_${kind} COMMAND ${CMAKE_COMMAND} -E compare_files deploy/${crd}.yaml
                                      deploy/chart/crds/${kind}.yaml
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endforeach()
