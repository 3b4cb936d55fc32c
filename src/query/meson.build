sources = []
subdir('engine')
subdir('events')
subdir('filter')
subdir('rows')
subdir('save')
subdir('sql')
subdir('table')
needs = [dependency('libpcre2-8')]
