plimsoll_library(flags PART_OF loop PUBLIC plimsoll::live plimsoll::terminal PRIVATE CLI11::CLI11)
# Parsing flags takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(parser.cc PROPERTIES
  COMPILE_DEFINITIONS PLIMSOLL_VERSION="${PROJECT_VERSION}" COMPILE_OPTIONS -O0)
