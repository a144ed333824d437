# What `cmake --install` puts in place besides the targets, and the Debian package that holds it.

include(CMakePackageConfigHelpers)

set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/plimsoll")

install(DIRECTORY kube/include/ TYPE INCLUDE)
foreach(component IN LISTS PLIMSOLL_BUILT)
  string(REPLACE loop cmd/loop folder ${component})
  install(DIRECTORY ${folder}/include/ TYPE INCLUDE)
  install(EXPORT plimsoll-${component} NAMESPACE plimsoll:: DESTINATION "${config_folder}")
endforeach()

configure_file(cmake/plimsoll-config.cmake.in plimsoll-config.cmake @ONLY)
# Source written for one release builds with every later one.
write_basic_package_version_file(plimsoll-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/Dependencies.cmake "${PROJECT_BINARY_DIR}/plimsoll-config.cmake"
              "${PROJECT_BINARY_DIR}/plimsoll-config-version.cmake"
        DESTINATION "${config_folder}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/plimsoll" RENAME copyright)

if(NOT PLIMSOLL_BUILD_PROGRAMS)
  return()
endif()

install(TARGETS plimsoll plimsoll-provider)
install(FILES "${PROJECT_BINARY_DIR}/bin/cluster-autoscaler"
              "${PROJECT_BINARY_DIR}/bin/kubectl-plimsoll" TYPE BIN)
foreach(program plimsoll plimsoll-provider)
  install(FILES cmd/completion.bash RENAME ${program}
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endforeach()
install(FILES README.md CHANGELOG.md DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/plimsoll")
install(DIRECTORY docs proposals DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/plimsoll")
install(DIRECTORY deploy examples DESTINATION "${CMAKE_INSTALL_DATADIR}/plimsoll"
        PATTERN pretend-power PERMISSIONS OWNER_WRITE OWNER_READ OWNER_EXECUTE GROUP_READ
                                          GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Plimsoll project" CACHE STRING "The package's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION "\
Plimsoll keeps a cluster within its CapacityQuotas. It runs in Cluster
Autoscaler's place, over the same externalgrpc plugins. This package has the
programs, and the C++ libraries that other autoscalers and plugins link.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION admin)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
  # Only those who link the libraries need these, and each component only some of them.
  set(suggested bash-completion libabsl-dev libcli11-dev libcsv-dev libcurl4-openssl-dev
      libgrpc++-dev libhwy-dev libmicrohttpd-dev libprotobuf-dev libre2-dev libsimdjson-dev
      libspdlog-dev libyaml-dev nlohmann-json3-dev pkg-config prometheus-cpp-dev
      protobuf-compiler-grpc zlib1g-dev)
  list(JOIN suggested ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
  include(CPack)
endif()
