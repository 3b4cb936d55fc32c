subdir('workloads')
subdir('unit')
subdir('fuzz')
