add_library(plimsoll_kube INTERFACE)
add_library(plimsoll::kube ALIAS plimsoll_kube)
target_include_directories(plimsoll_kube INTERFACE include)
