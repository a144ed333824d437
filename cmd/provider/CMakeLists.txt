plimsoll_program(plimsoll-provider
  LIBRARIES plimsoll::client plimsoll::cloudprovider plimsoll::clusterapi plimsoll::flags
            plimsoll::groups
            plimsoll::simulated_cloud plimsoll_health_descriptor nlohmann_json::nlohmann_json)
