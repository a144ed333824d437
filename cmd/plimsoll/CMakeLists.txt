find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)

plimsoll_program(plimsoll
  SOURCES check_provider.cc cluster.cc commands.cc explain_target.cc ineffective_quotas.cc main.cc
          notices.cc run.cc
          flags/command_line.cc flags/compatibility.cc flags/help_text.cc
          flags/honoured.cc flags/live_flags.cc flags/loop_flags.cc flags/values.cc
          print/check_document.cc print/check_table.cc print/check_wording.cc print/wrap.cc
          print/document_writer.cc print/documents.cc print/explanation_table.cc print/folding.cc
          print/difference_table.cc
          print/pending_table.cc print/plan_table.cc print/quota_document.cc print/quota_table.cc
          print/prices.cc print/screen.cc print/shrink_table.cc print/text.cc
          print/progress.cc print/simulation_summary.cc print/simulation_table.cc
          report/chart.cc report/decisions.cc report/file.cc report/html.cc report/page.cc
          report/style.cc
          what_if/daemon_sets.cc what_if/difference.cc what_if/resource_quotas.cc
  LIBRARIES plimsoll::autoscaler plimsoll::cloudprovider plimsoll::groups plimsoll::manifest
            plimsoll::live plimsoll::priorities plimsoll::actuation plimsoll::simulation
            plimsoll::group_registry plimsoll::plugin_check
            absl::flat_hash_map absl::statusor absl::str_format absl::strings absl::time
            CLI11::CLI11 spdlog::spdlog nlohmann_json::nlohmann_json)
set_source_files_properties(flags/command_line.cc PROPERTIES
                            COMPILE_DEFINITIONS PLIMSOLL_VERSION="${PROJECT_VERSION}")
# Parsing flags takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(flags/command_line.cc PROPERTIES COMPILE_OPTIONS -O0)

foreach(name cluster-autoscaler kubectl-plimsoll)
  add_custom_command(TARGET plimsoll POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink plimsoll $<TARGET_FILE_DIR:plimsoll>/${name})
endforeach()
