# Sets PLIMSOLL_BUILT to the components to build: all for the programs, else those asked for, else
# those whose dependencies are there.

include("${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake")

set(PLIMSOLL_ALL_COMPONENTS quota cloudprovider autoscaler loop)

foreach(component IN LISTS PLIMSOLL_COMPONENTS)
  if(NOT component IN_LIST PLIMSOLL_ALL_COMPONENTS)
    message(FATAL_ERROR "PLIMSOLL_COMPONENTS has \"${component}\", which is none of "
                        "quota, cloudprovider, autoscaler and loop.")
  endif()
endforeach()

# The others are built on quota, or need all that it does.
set(required quota ${PLIMSOLL_COMPONENTS})
if(PLIMSOLL_BUILD_PROGRAMS OR loop IN_LIST required)
  set(required ${PLIMSOLL_ALL_COMPONENTS})
endif()

set(PLIMSOLL_BUILT "")
foreach(component IN LISTS PLIMSOLL_ALL_COMPONENTS)
  if(PLIMSOLL_COMPONENTS AND NOT component IN_LIST required)
    continue()
  endif()
  plimsoll_find_dependencies(${component})
  if(NOT plimsoll_missing)
    list(APPEND PLIMSOLL_BUILT ${component})
  elseif(component IN_LIST required)
    message(FATAL_ERROR "plimsoll::${component} needs ${plimsoll_missing}. On Debian, "
                        "${PROJECT_SOURCE_DIR}/scripts/install-deps installs what the build needs.")
  else()
    message(STATUS "plimsoll::${component} is left out, for want of ${plimsoll_missing}")
  endif()
endforeach()
