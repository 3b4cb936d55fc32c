sources = files(
  'broken.c', 'cfi.c', 'code-map.c', 'demangle.c', 'download.c', 'elf-file.c', 'elf-names.c', 'file-names.c',
  'find-elf.c', 'find-kernel.c', 'find-pdb.c', 'finder.c', 'frames.c', 'http.c', 'image.c', 'keeper.c', 'listings.c',
  'live-names.c', 'msf.c', 'names.c', 'pdb.c', 'ranges.c', 'regular-file.c', 'search-path.c', 'symbolizer.c', 'tap.c',
  'unwinder.c', 'usage.c',
)
needs = [
  dependency('libdw'),
  dependency('libelf'),
  dependency('libsoup-3.0', include_type: 'system'),
  cc.find_library('iberty', has_headers: ['libiberty/demangle.h']),
]
