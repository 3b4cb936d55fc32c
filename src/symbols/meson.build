sources = files(
  'broken.c', 'code-map.c', 'file-names.c', 'finder.c', 'frames.c', 'image.c', 'listings.c', 'names.c', 'ranges.c',
  'regular-file.c', 'search-path.c', 'symbolizer.c', 'usage.c',
)
subdir('download')
subdir('elf')
subdir('live')
subdir('pdb')
subdir('unwind')
needs = [
  dependency('libdw'),
  dependency('libelf'),
  dependency('libsoup-3.0', include_type: 'system'),
  cc.find_library('iberty', has_headers: ['libiberty/demangle.h']),
]
