subdir('workloads')
subdir('unit')
subdir('fuzz')
subdir('bench')
