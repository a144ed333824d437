plimsoll_program(plimsoll
  LIBRARIES plimsoll::flags plimsoll::loop plimsoll::plugin_check plimsoll::simulation
            absl::str_format nlohmann_json::nlohmann_json)

foreach(name cluster-autoscaler kubectl-plimsoll)
  add_custom_command(TARGET plimsoll POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink plimsoll $<TARGET_FILE_DIR:plimsoll>/${name})
endforeach()
