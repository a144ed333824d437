plimsoll_library(live PART_OF loop PUBLIC plimsoll::reporter PRIVATE nlohmann_json::nlohmann_json)
