plimsoll_test(fuzz_replay
  SOURCES cel.cc duration.cc ledger.cc manifest.cc quantity.cc replay_test.cc selector.cc
          template_node.cc watch.cc
  LIBRARIES plimsoll::client plimsoll::cloudprovider plimsoll::control plimsoll::devices
            plimsoll::proto)
target_compile_definitions(fuzz_replay_test PRIVATE
                           PLIMSOLL_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

option(PLIMSOLL_BUILD_FUZZERS "Build the fuzzers, which need clang" OFF)
if(NOT PLIMSOLL_BUILD_FUZZERS)
  return()
endif()

# Builds bin/fuzz-NAME. PARSER is sources to compile alone, instead of the large library around them.
function(plimsoll_fuzzer name harness)
  cmake_parse_arguments(ARG "" "" "PARSER;LIBRARIES" ${ARGN})
  list(TRANSFORM ARG_PARSER PREPEND "${PROJECT_SOURCE_DIR}/")
  plimsoll_program(fuzz-${name} SOURCES entry.cc ${name}.cc ${ARG_PARSER}
                   LIBRARIES plimsoll::kube ${ARG_LIBRARIES})
  target_compile_definitions(fuzz-${name} PRIVATE PLIMSOLL_HARNESS=${harness})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endfunction()

plimsoll_fuzzer(cel FuzzCel LIBRARIES plimsoll::devices)
plimsoll_fuzzer(duration FuzzDuration)
plimsoll_fuzzer(ledger FuzzLedger PARSER autoscaler/actuation/ledger.cc autoscaler/actuation/ledger_memory.cc
                LIBRARIES nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(fuzz-ledger PRIVATE
                           "$<TARGET_PROPERTY:plimsoll_autoscaler,INTERFACE_INCLUDE_DIRECTORIES>")
plimsoll_fuzzer(manifest FuzzManifest LIBRARIES plimsoll::manifest simdjson::simdjson)
plimsoll_fuzzer(quantity FuzzQuantity)
plimsoll_fuzzer(selector FuzzSelector)
plimsoll_fuzzer(template_node FuzzTemplateNode
                PARSER cloudprovider/grpc/limits.cc cloudprovider/grpc/objects.cc
                LIBRARIES plimsoll::cloud_interface plimsoll::proto)
plimsoll_fuzzer(watch FuzzWatch PARSER kube/client/watch_reader.cc
                LIBRARIES plimsoll::manifest simdjson::simdjson)
