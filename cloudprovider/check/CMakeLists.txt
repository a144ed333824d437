plimsoll_library(plugin_check
  PUBLIC plimsoll::cloudprovider
  PRIVATE plimsoll::proto absl::flat_hash_map absl::flat_hash_set)
# A check spends its time waiting for the plugin.
target_compile_options(plimsoll_plugin_check PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
