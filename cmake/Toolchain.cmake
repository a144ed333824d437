# How to compile and link. A project that embeds Plimsoll keeps its own choices.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()

  find_program(CCACHE_PROGRAM ccache)
  if(CCACHE_PROGRAM AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE_PROGRAM}")
  endif()

  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=mold PLIMSOLL_HAVE_MOLD)
  if(PLIMSOLL_HAVE_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

if(PLIMSOLL_SANITIZERS)
  add_compile_options(-fsanitize=${PLIMSOLL_SANITIZERS} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${PLIMSOLL_SANITIZERS})
endif()
