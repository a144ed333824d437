set(examples "${PROJECT_SOURCE_DIR}/examples/cpp")
plimsoll_program(example-autoscaler
  SOURCES "${examples}/autoscaler/main.cc" "${examples}/rack/rack.cc"
  LIBRARIES plimsoll::loop)
target_compile_options(example-autoscaler PRIVATE -O0)

# Each entry starts a real control plane of its own.
foreach(name access batch commands demo docs drop_in embedded limits policies quotas rolls scaling
             scheduler_agreement steering what_if)
  plimsoll_python_test(e2e ${name})
endforeach()

plimsoll_python_test(e2e cluster_api)
plimsoll_python_test(e2e cluster_api_provider)

# With --cloud-config, a program on plimsoll::loop does what `plimsoll run` does.
add_test(NAME e2e_embedded_limits WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
         COMMAND ${PLIMSOLL_PYTHON} -B -m unittest -v
                 test_limits.LimitsTest.test_kill_inside_increase_size
                 test_limits.LimitsTest.test_a_change_of_leader_with_a_call_unanswered
                 test_limits.LimitsTest.test_a_limit_on_gpus)
get_test_property(e2e_limits ENVIRONMENT environment)
get_test_property(e2e_limits SKIP_REGULAR_EXPRESSION skipped)
set_tests_properties(e2e_embedded_limits PROPERTIES SKIP_REGULAR_EXPRESSION "${skipped}"
  ENVIRONMENT "${environment};PLIMSOLL_AUTOSCALER=$<TARGET_FILE:example-autoscaler>")

plimsoll_python_test(e2e chart)
# The image is made from the Debian package, and making that writes a manifest into the build folder.
if(PLIMSOLL_INSTALL AND NOT PLIMSOLL_SANITIZERS)
  plimsoll_python_test(e2e image)
  set_tests_properties(e2e_image PROPERTIES RESOURCE_LOCK install)
endif()
