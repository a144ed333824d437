# Each entry starts a real control plane of its own.
foreach(name commands demo docs drop_in limits quotas rolls scaling scheduler_agreement what_if)
  plimsoll_python_test(e2e ${name})
endforeach()
