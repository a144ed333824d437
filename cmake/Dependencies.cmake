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

# Defines PkgConfig::PLIMSOLL_NAME.
macro(plimsoll_need_module name)
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(PLIMSOLL_${name} QUIET IMPORTED_TARGET ${ARGN})
  endif()
  if(NOT TARGET PkgConfig::PLIMSOLL_${name})
    list(APPEND plimsoll_missing "${ARGV1} (through pkg-config)")
  endif()
endmacro()

# It comes with no package file of either kind.
macro(plimsoll_need_libcsv)
  find_library(PLIMSOLL_CSV_LIBRARY csv)
  find_path(PLIMSOLL_CSV_INCLUDE csv.h)
  if(NOT PLIMSOLL_CSV_LIBRARY OR NOT PLIMSOLL_CSV_INCLUDE)
    list(APPEND plimsoll_missing libcsv)
  elseif(NOT TARGET libcsv::libcsv)
    add_library(libcsv::libcsv UNKNOWN IMPORTED)
    set_target_properties(libcsv::libcsv PROPERTIES IMPORTED_LOCATION "${PLIMSOLL_CSV_LIBRARY}"
                          INTERFACE_INCLUDE_DIRECTORIES "${PLIMSOLL_CSV_INCLUDE}")
  endif()
endmacro()

# Sets plimsoll_missing to the packages that the component needs and that are not to be found.
macro(plimsoll_find_dependencies component)
  set(plimsoll_missing "")
  plimsoll_need(absl::status absl)
  plimsoll_need(Threads::Threads Threads)

  if("${component}" MATCHES "cloudprovider|loop")
    # Current Protobuf needs its own package file to link; Debian 12's has only CMake's module.
    plimsoll_find_target(protobuf::libprotobuf Protobuf CONFIG)
    plimsoll_need(protobuf::libprotobuf Protobuf)
    plimsoll_need(gRPC::grpc++ gRPC CONFIG)
    plimsoll_need(simdjson::simdjson simdjson)
    # It parses in bounded memory, and kubectl's parser is ported from it.
    plimsoll_need_module(LIBYAML yaml-0.1)
  endif()
  if("${component}" MATCHES "autoscaler|loop")
    plimsoll_need(hwy::hwy hwy)
    plimsoll_need_module(RE2 re2)
  endif()
  if("${component}" STREQUAL "loop")
    plimsoll_need(CLI11::CLI11 CLI11)
    plimsoll_need(CURL::libcurl CURL 7.77)
    plimsoll_need(nlohmann_json::nlohmann_json nlohmann_json)
    plimsoll_need(prometheus-cpp::core prometheus-cpp)
    plimsoll_need(spdlog::spdlog spdlog)
    plimsoll_need(ZLIB::ZLIB ZLIB)
    plimsoll_need_module(MICROHTTPD libmicrohttpd>=0.9.71)
    plimsoll_need_libcsv()
  endif()
  list(JOIN plimsoll_missing ", " plimsoll_missing)
endmacro()
