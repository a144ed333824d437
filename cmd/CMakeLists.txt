if(EXISTS "${PROJECT_SOURCE_DIR}/autoscaler/CMakeLists.txt")  # The program needs the planner.
  add_subdirectory(plimsoll)
endif()
add_subdirectory(provider)
