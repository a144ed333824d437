# What each component links. The build and the installed package both read this file.

# Looks for a package, unless the project around Plimsoll has the target already.
macro(plimsoll_find_target target)
  if(NOT TARGET ${target})
    find_package(${ARGN} QUIET)
  endif()
endmacro()

macro(plimsoll_need target package)
  plimsoll_find_target(${target} ${package} ${ARGN})
  if(NOT TARGET ${target})
    list(APPEND plimsoll_missing ${package})
  endif()
endmacro()

# Sets plimsoll_missing to the packages that the component needs and that are not to be found.
macro(plimsoll_find_dependencies component)
  set(plimsoll_missing "")
  plimsoll_need(absl::status absl)
  plimsoll_need(Threads::Threads Threads)

  if("${component}" STREQUAL "cloudprovider")
    # Current Protobuf needs its own package file to link; Debian 12's has only CMake's module.
    plimsoll_find_target(protobuf::libprotobuf Protobuf CONFIG)
    plimsoll_need(protobuf::libprotobuf Protobuf)
    plimsoll_need(gRPC::grpc++ gRPC CONFIG)
    plimsoll_find_target(yaml-cpp::yaml-cpp yaml-cpp)
    if(TARGET yaml-cpp AND NOT TARGET yaml-cpp::yaml-cpp)  # It gained its namespace in 0.8.
      add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
    endif()
    plimsoll_need(yaml-cpp::yaml-cpp yaml-cpp)
  elseif("${component}" STREQUAL "autoscaler")
    plimsoll_need(hwy::hwy hwy)
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(PLIMSOLL_CLP QUIET IMPORTED_TARGET clp coinutils)
    endif()
    if(NOT TARGET PkgConfig::PLIMSOLL_CLP)
      list(APPEND plimsoll_missing "Clp (through pkg-config)")
    endif()
  endif()
  list(JOIN plimsoll_missing ", " plimsoll_missing)
endmacro()
