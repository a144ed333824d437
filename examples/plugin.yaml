# A cloud-config file, for a plugin on this machine.
address: 127.0.0.1:8086
