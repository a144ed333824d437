add_subdirectory(plimsoll)
add_subdirectory(provider)
